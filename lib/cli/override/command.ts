import { count } from "../../core/util/text.ts";
import type { Millis } from "../../core/util/time.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { UserError } from "../../runtime/user-error.ts";
import { type BackendOptions, connect } from "../backend/connect.ts";
import { show } from "../io/output.ts";
import { printable } from "../io/terminal.ts";
import { overrideInWords } from "../status/command.ts";
import { clearOverride, minimumsPastCap, override, reset } from "./overrides.ts";

export interface OverrideOptions extends BackendOptions {
  min?: number;
  max?: number;
  for?: Millis;
  clear?: boolean;
}

export async function runReset(pool: string, options: BackendOptions): Promise<number> {
  const cleared = await reset(await connect(options), pool);
  show({ pool, cleared }, options, () => [
    `Cleared ${count(cleared, "fault")} of ${pool}. If the cause remains, they will come back.`,
  ]);
  return 0;
}

export async function runOverride(pool: string, options: OverrideOptions): Promise<number> {
  if (options.clear) {
    await clearOverride(await connect(options), pool);
    show({ pool, override: null }, options, () => [`${pool} follows its configuration again.`]);
    return 0;
  }
  if (options.for === undefined) throw new UserError("Say how long the override lasts, as in --for 2h.");
  const backend = await connect(options);
  const given = await override(
    backend,
    pool,
    { minRunners: options.min, maxRunners: options.max },
    options.for,
  );
  // The override stands by now, so a failed look at the cap must not pass for its failure.
  const warning = options.min
    ? await minimumsPastCap(backend).catch(
        (error) => `The cap across pools was not checked. ${messageOf(error)}`,
      )
    : undefined;
  show({ pool, override: given, warning }, options, () =>
    [`${pool}: ${overrideInWords(given, given.at)}`, ...(warning ? [warning] : [])].map(printable),
  );
  return 0;
}
