import { createInterface } from "node:readline/promises";
import type { Millis } from "../../core/util/time.ts";
import { UserError } from "../../runtime/user-error.ts";
import { type BackendOptions, connect } from "../backend/connect.ts";
import { progress, show, table } from "../io/output.ts";
import { printable } from "../io/terminal.ts";
import { reinstall, type Uninstalled, uninstall } from "./uninstall.ts";

export async function run(
  options: BackendOptions & { yes?: boolean; undo?: boolean; wait: Millis },
): Promise<number> {
  const backend = await connect(options);
  if (options.undo) {
    show({ resumed: await reinstall(backend) }, options, () => ["The pools take jobs again."]);
    return 0;
  }
  const { place } = backend;
  if (!options.yes)
    await confirm(place.kind === "stack" ? `${place.stack} in ${place.region}` : "rollcall dev");
  const result = await uninstall(backend, options.wait, progress);
  show(result, options, render);
  return result.drained ? 0 : 1;
}

async function confirm(what: string): Promise<void> {
  if (!process.stdin.isTTY)
    throw new UserError(`This stops ${what} from taking jobs. Add --yes to go ahead.`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(
    `Stop ${printable(what)} from taking jobs, and remove its runners? [y/N] `,
  );
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new UserError("Nothing was changed.");
}

function render({ drained, waiting, remains }: Uninstalled): string[] {
  if (!drained)
    return [
      ...waiting.map(printable),
      "The drain goes on by itself. Run this again before cdk destroy, or rollcall uninstall --undo to take jobs again.",
    ];
  const rows = remains.map(({ what, removal }) => [what, removal]);
  return [
    "Every pool has drained. Its pods and registrations are gone, and the scale sets that it created.",
    "",
    ...table(["STILL THERE", "TO REMOVE IT"], rows),
  ];
}
