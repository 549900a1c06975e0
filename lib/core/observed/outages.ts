import type { DependencyHealth, Failure, Outage, System } from "../model/health.ts";
import type { Target } from "../model/pool.ts";
import { AUDIT_INTERVAL, AUDIT_OVERDUE } from "../model/timings.ts";
import { HOUR, MINUTE, type Millis } from "../util/time.ts";

const REMEMBERED = 2 * HOUR;

/** The part of a system that fails as one. Rights in a cluster are given by namespace. */
export function placeOf(system: System, { cluster, namespace, scope }: Target): string {
  return system === "cluster" ? `${cluster}/${namespace}` : scope;
}

export function outagesAt(outages: readonly Outage[], target: Target): Outage[] {
  return outages.filter(({ system, place }) => place === undefined || place === placeOf(system, target));
}

/** As they are for the runners of one target, whatever becomes of the pool's other targets. */
export function healthAt(health: DependencyHealth, target: Target): DependencyHealth {
  const { outages, runningJobsKnownAt, runningJobsKnownIn } = health;
  if (outages.length === 0 && !runningJobsKnownIn) return health;
  return {
    outages: outagesAt(outages, target),
    runningJobsKnownAt:
      runningJobsKnownIn?.find(({ scope }) => scope === target.scope)?.at ?? runningJobsKnownAt,
  };
}

/** What came of one audit's listings of a place. */
export interface HealthCheck {
  system: System;
  place: string;
  askedAt: Millis;
  failure: Failure | undefined;
}

export function noteHealth(
  outages: readonly Outage[],
  { system, place, askedAt, failure }: HealthCheck,
  now: Millis,
): Outage[] {
  const open = outages.find((outage) => outage.place === place && outage.to > askedAt);
  const others = outages.filter((outage) => outage !== open && now - outage.to < REMEMBERED);
  if (!failure) return open ? [...others, { ...open, to: Math.min(now, open.to) }] : others;
  return [
    ...others,
    {
      system,
      place,
      cause: failure.cause,
      detail: failure.detail,
      from: open?.from ?? now - AUDIT_INTERVAL,
      // An outage lasts while audits fail, and ends by itself if they stop.
      to: now + AUDIT_OVERDUE,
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

/** Whether every job that was running a while after `since` has been recorded on its runner. */
export function isKnownJobless(since: Millis, { runningJobsKnownAt }: DependencyHealth): boolean {
  return runningJobsKnownAt !== undefined && runningJobsKnownAt >= since + MINUTE;
}
