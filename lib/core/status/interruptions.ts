import type { InterruptionCause } from "../model/causes.ts";
import type { Interruptions } from "../model/pool-state.ts";
import { DAY, HOUR, type Millis } from "../util/time.ts";

export function ofLastDay(counts: readonly Interruptions[] = [], now: Millis): Interruptions[] {
  return counts.filter(({ from }) => now - from < DAY);
}

export function withInterruption(
  counts: readonly Interruptions[] | undefined,
  cause: InterruptionCause,
  now: Millis,
): Interruptions[] {
  const from = now - (now % HOUR);
  const recent = ofLastDay(counts, now);
  const known = recent.find((each) => each.from === from && each.cause === cause);
  return [...recent.filter((each) => each !== known), { from, cause, count: (known?.count ?? 0) + 1 }];
}
