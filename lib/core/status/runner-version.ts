import type { RunnerVersion } from "../model/pool-state.ts";
import type { Runner } from "../model/runner.ts";
import type { Step } from "../step.ts";
import { act, all, hold, NOTHING } from "../step.ts";
import { DAY, HOUR, iso, type Millis } from "../util/time.ts";

const CHECK_EVERY = 6 * HOUR;
/** A tag such as `latest` moves on with no change to the template, so what no runner has shown for long is dropped. */
const TRUSTED_FOR = 4 * DAY;
/** A hold raises an alarm, so it comes later than the doctor's warning. */
const HOLD_AHEAD = 7 * DAY;

export const UPDATE_THE_IMAGE = "Update the runner in the pool's image.";

export function deprecationInWords({ version }: RunnerVersion, at: Millis, now: Millis): string {
  return `GitHub's support for runner version ${version} ${at > now ? "ends" : "ended"} at ${iso(at)}, and the pool's runners have that version.`;
}

/** Asks GitHub about the version now and then, and warns before it ends. `known` is what still holds. */
export function watchVersion(
  stored: RunnerVersion | undefined,
  runners: readonly Runner[],
  template: string,
  now: Millis,
): { known: RunnerVersion | undefined; step: Step } {
  const known = stored?.template === template && now - stored.checkedAt < TRUSTED_FOR ? stored : undefined;
  const [newest] = runners
    .filter((runner) => runner.registration?.version && runner.template === template)
    .sort((a, b) => b.launchedAt - a.launchedAt);
  const version = newest?.registration?.version;
  const isDue = version !== known?.version || now - (known?.checkedAt ?? 0) >= CHECK_EVERY;
  const check =
    newest && version && isDue ? act({ kind: "check-version", runner: newest.name, version }) : NOTHING;
  const warning =
    known?.deprecatedAt !== undefined &&
    known.deprecatedAt - now <= HOLD_AHEAD &&
    hold("runner-version", `${deprecationInWords(known, known.deprecatedAt, now)} ${UPDATE_THE_IMAGE}`);
  return { known, step: all([check, warning]) };
}
