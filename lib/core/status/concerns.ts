import type { Hold, HoldAlarm } from "../model/holds.ts";
import { HOLDS } from "../model/holds.ts";
import type { Concern, Concerns } from "../model/pool-state.ts";
import { HOUR, MINUTE, type Millis } from "../util/time.ts";

export const PATIENCE: Record<Concern, Millis> = {
  churn: 15 * MINUTE,
  credentials: 15 * MINUTE,
  held: 15 * MINUTE,
  full: HOUR,
};

/** The other alarms watch figures of their own. */
const CONCERNS: Partial<Record<HoldAlarm, Concern>> = {
  "pool-held": "held",
  churn: "churn",
  "bad-credentials": "credentials",
};

function concernOf({ code }: Hold, polled: boolean): Concern | undefined {
  if (code === "at-maximum" && polled) return "full";
  // It may be the poll that is refused, and then no wait shows.
  if (code === "github-rate-limited" && polled) return "held";
  // A scale set's item can have the code of a later release.
  const { alarm } = HOLDS[code] ?? HOLDS["listener-failed"];
  return alarm ? CONCERNS[alarm] : undefined;
}

/** A concern goes on while one hold gives way to another of its kind. */
export function concernsFrom(
  holds: readonly Hold[],
  polled: boolean,
  known: Concerns,
  now: Millis,
): Concerns {
  const present = holds.flatMap((hold) => concernOf(hold, polled) ?? []);
  return Object.fromEntries(present.map((concern) => [concern, known[concern] ?? now]));
}

export function lasting(concerns: Concerns, now: Millis): Concern[] {
  return (Object.keys(PATIENCE) as Concern[]).filter(
    (concern) => now - (concerns[concern] ?? now) >= PATIENCE[concern],
  );
}
