import type { InterruptionCause } from "../model/causes.ts";
import type { Interruptions, PeriodReadiness, Readiness } from "../model/pool-state.ts";
import { DAY, HOUR, type Millis } from "../util/time.ts";
import { totalReadiness } from "./readiness.ts";

// Counters from which `status` has the last day without reading runners.

/** Every pass writes the pool's state, and by the hour these would take it past one write unit. */
const READINESS_PERIOD = 6 * HOUR;

export function ofLastDay<T extends { from: Millis }>(counts: readonly T[] = [], now: Millis): T[] {
  return counts.filter(({ from }) => now - from < DAY);
}

/** Replaces this period's counter, or the one of them that `matches`, and drops those that are too old. */
function counted<T extends { from: Millis }>(
  counts: readonly T[] | undefined,
  period: Millis,
  now: Millis,
  next: (from: Millis, known: T | undefined) => T,
  matches: (each: T) => boolean = () => true,
): T[] {
  const from = now - (now % period);
  const recent = ofLastDay(counts, now);
  const known = recent.find((each) => each.from === from && matches(each));
  return [...recent.filter((each) => each !== known), next(from, known)];
}

export function withInterruption(
  counts: readonly Interruptions[] | undefined,
  cause: InterruptionCause,
  now: Millis,
): Interruptions[] {
  return counted(
    counts,
    HOUR,
    now,
    (from, known) => ({ from, cause, count: (known?.count ?? 0) + 1 }),
    (each) => each.cause === cause,
  );
}

export function withReadiness(
  counts: readonly PeriodReadiness[] | undefined,
  added: Readiness,
  now: Millis,
): PeriodReadiness[] {
  return counted(counts, READINESS_PERIOD, now, (from, known) => ({
    from,
    ...totalReadiness([known, added]),
  }));
}
