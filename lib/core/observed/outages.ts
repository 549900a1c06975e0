import type { WaitCause } from "../model/causes.ts";
import type { Target } from "../model/pool.ts";
import type { DependencyHealth } from "../model/snapshot.ts";
import { HOUR, type Millis, SECOND } from "../util/time.ts";

export type System = "github" | "cluster";

export interface Failure {
  cause: WaitCause;
  detail: string;
}

/** A time in which the audit could not list. While it lasts, `to` is a little ahead of the present. */
export interface Outage extends Failure {
  system: System;
  /** As `placeOf` gives it. An earlier release stored none, which stands for all. */
  place?: string;
  from: Millis;
  to: Millis;
}

const AUDIT_PERIOD = 60 * SECOND;
/** Past the next audit, so an outage lasts while audits fail and ends by itself if they stop. */
const LOOK_AHEAD = 90 * SECOND;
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
