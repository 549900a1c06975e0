import type { Agenda } from "../model/actions.ts";
import type { Runner } from "../model/runner.ts";
import { DAY, HOUR, iso, type Millis } from "../util/time.ts";

/** The version that a pool's newest runner showed GitHub. A just-in-time runner never updates itself. */
export interface RunnerVersion {
  version: string;
  /** The template that the runner was made from. */
  template: string;
  checkedAt: Millis;
  /** When GitHub stops registering it or giving it jobs, if it has said. */
  deprecatedAt?: Millis;
}

const CHECK_EVERY = 6 * HOUR;
/** A tag such as `latest` moves on with no change to the template, so what no runner has shown for long is dropped. */
const TRUSTED_FOR = 4 * DAY;
/** A hold raises an alarm, so it comes later than the doctor's warning. */
const HOLD_AHEAD = 7 * DAY;

export const UPDATE_THE_IMAGE = "Update the runner in the pool's image.";

export function deprecationInWords({ version }: RunnerVersion, at: Millis, now: Millis): string {
  return `GitHub's support for runner version ${version} ${at > now ? "ends" : "ended"} at ${iso(at)}, and the pool's runners have that version.`;
}

/** Asks GitHub about the version now and then, and warns before it ends. Returns what still holds. */
export function watchVersion(
  stored: RunnerVersion | undefined,
  runners: readonly Runner[],
  template: string,
  agenda: Agenda,
): RunnerVersion | undefined {
  const { now } = agenda;
  const known = stored?.template === template && now - stored.checkedAt < TRUSTED_FOR ? stored : undefined;
  const [newest] = runners
    .filter((runner) => runner.registration?.version && runner.template === template)
    .sort((a, b) => b.launchedAt - a.launchedAt);
  const version = newest?.registration?.version;
  if (newest && version && (version !== known?.version || now - known.checkedAt >= CHECK_EVERY))
    agenda.add({ kind: "check-version", runner: newest.name, version });

  if (known?.deprecatedAt !== undefined && known.deprecatedAt - now <= HOLD_AHEAD)
    agenda.hold(
      "runner-version",
      `${deprecationInWords(known, known.deprecatedAt, now)} ${UPDATE_THE_IMAGE}`,
    );
  return known;
}
