import { FAULTS } from "../model/causes.ts";
import type { Hold } from "../model/snapshot.ts";
import { HOUR, MINUTE, type Millis } from "../util/time.ts";

/** What a pool's holds amount to for the alarms. `full` is a scale set at its maximum, whose queue may be out of sight. */
export type Concern = "churn" | "credentials" | "held" | "full";

/** When each present concern began. */
export type Concerns = Partial<Record<Concern, Millis>>;

export const PATIENCE: Record<Concern, Millis> = {
  churn: 15 * MINUTE,
  credentials: 15 * MINUTE,
  held: 15 * MINUTE,
  full: HOUR,
};

/** Any hold that is not listed is a concern, so a new one cannot go unheard. */
const NO_CONCERN = new Set([
  // Someone asked for these.
  ...["not-configured", "draining", "uninstalled", "fallback", "overflow", "jobs-held-back"],
  // These stop nothing.
  ...["group-unread", "former-home", "slow-listing"],
  // These have alarms of their own.
  ...["paused", "github-rate-limited"],
  // A healthy pool can have these all day. One that does harm shows as a long wait, or as too few runners.
  ...["at-maximum", "capped", "too-many-pods", "backing-off", "unschedulable", "gated", "quota-full"],
  ...["bad-node", "slow-admission", "events-unread"],
  ...["registry-unavailable", ...Object.keys(FAULTS)],
]);

function concernOf({ code }: Hold, polled: boolean): Concern | undefined {
  if (code === "churn") return "churn";
  if (code === "github-credentials") return "credentials";
  if (code === "at-maximum" && polled) return "full";
  // It may be the poll that is refused, and then no wait shows.
  if (code === "github-rate-limited" && polled) return "held";
  return NO_CONCERN.has(code) ? undefined : "held";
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
