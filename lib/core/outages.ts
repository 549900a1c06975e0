import type { WaitCause } from "./causes.ts";
import { HOUR, type Millis, SECOND } from "./time.ts";

export type System = "github" | "cluster";

export interface Failure {
  cause: WaitCause;
  detail: string;
}

/** A stretch in which the audit could not list. While it lasts, `to` is a little ahead of the present. */
export interface Outage extends Failure {
  system: System;
  from: Millis;
  to: Millis;
}

const AUDIT_PERIOD = 60 * SECOND;
/** Past the next audit, so an outage lasts while audits fail and ends by itself if they stop. */
const LOOK_AHEAD = 90 * SECOND;
const REMEMBERED = 2 * HOUR;

export function noteHealth(
  outages: readonly Outage[],
  system: System,
  failure: Failure | undefined,
  now: Millis,
): Outage[] {
  const open = outages.find((outage) => outage.system === system && outage.to > now);
  const others = outages.filter((outage) => outage !== open && now - outage.to < REMEMBERED);
  if (!failure) return open ? [...others, { ...open, to: now }] : others;
  return [
    ...others,
    {
      system,
      cause: failure.cause,
      detail: failure.detail,
      from: open?.from ?? now - AUDIT_PERIOD,
      to: now + LOOK_AHEAD,
    },
  ];
}

export function duringOutage(outages: readonly Outage[], system: System, at: Millis): boolean {
  return outages.some((outage) => outage.system === system && outage.from <= at && at < outage.to);
}

/** When a timer runs out that starts at `start` and stands still during outages. */
export function runsOutAt(start: Millis, length: Millis, outages: readonly Outage[]): Millis {
  let position = start;
  let left = length;
  for (const { from, to } of outages.toSorted((a, b) => a.from - b.from)) {
    if (from >= position + left) break;
    left -= Math.max(0, from - position);
    position = Math.max(position, to);
  }
  return position + left;
}
