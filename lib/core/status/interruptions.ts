import type { FaultCause, InterruptionCause } from "../model/causes.ts";
import { DAY, HOUR, type Millis } from "../util/time.ts";

export interface StandingFault {
  runner: string;
  cause: FaultCause;
  at: Millis;
  expiresAt: Millis;
}

/** A pool as its last pass left it, so that `status` need not read its runners. */
export interface StatusCounts {
  at: Millis;
  /** When the `smoke` override that this pass obeyed was given. */
  smokeAt?: Millis;
  /** The bounds in force. */
  minRunners?: number;
  maxRunners?: number;
  wanted: number;
  starting: number;
  idle: number;
  busy: number;
  queued: number;
  oldestQueuedAt?: Millis;
  standingFaults: number;
  /** The newest few. */
  faults: StandingFault[];
}

/** Those of one cause in the hour from `from`. */
export interface Interruptions {
  from: Millis;
  cause: InterruptionCause;
  count: number;
}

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
