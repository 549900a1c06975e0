import type { Pace } from "../failures/limit.ts";
import type { GroupAccess, OverflowJobs } from "../model/demand.ts";
import { type Pool, usesScaleSet } from "../model/pool.ts";
import type { LimitState, PlannerMemory } from "../model/pool-state.ts";
import { hadJob, isUnderWay } from "../model/runner.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { NODE_PATIENCE, STALE_AFTER } from "../model/timings.ts";
import { duringOutage, outagesAt } from "../observed/outages.ts";
import type { Step } from "../step.ts";
import { all, hold, NOTHING, wakeAt } from "../step.ts";
import { count } from "../util/text.ts";
import { MINUTE, type Millis, SECOND } from "../util/time.ts";
import type { NodeWaits } from "./autoscalers.ts";
import type { Demand } from "./demand.ts";
import { poolsFor } from "./matching.ts";
import { admits } from "./runner-group.ts";
import type { RunnerCounts } from "./sizing.ts";

const CLUSTER_PATIENCE = 20 * SECOND;
/** A set with no jobs cannot tell whether it is still stuck, so for this long it takes them one at a time. */
const STANDS_ASIDE = 10 * MINUTE;
/** Another pool would meet these too. */
const SHARED_CAUSES = ["github-unavailable", "github-rate-limited"];
/** Adds the jobs that other pools hand to this one, and notes which of its own `receiver` could take. */
export function withOverflow(
  demand: Demand,
  snapshot: Snapshot,
  receiver: { pool: Pool; group?: GroupAccess } | undefined,
  now: Millis,
): Demand {
  const handed = snapshot.overflows.filter(({ at }) => now - at < STALE_AFTER);
  if (!receiver && handed.length === 0) return demand;
  const own = new Set(snapshot.jobs.map(({ id }): unknown => id));
  const toldAt = Math.min(...handed.map(({ at }) => at));
  const takenSince = snapshot.runners.filter(
    ({ job }) => job && !job.completed && job.heardAt > toldAt && !own.has(job.id),
  );
  const incoming = Math.max(0, handed.reduce((sum, each) => sum + each.count, 0) - takenSince.length);
  const eligible =
    demand.jobs?.filter(
      (job) => receiver && poolsFor([receiver.pool], job)[0] && admits(receiver.group, job),
    ) ?? [];
  const digest = eligible.reduce((sum, { id }) => (sum + id) % 2 ** 32, 0);
  return {
    ...demand,
    queued: demand.queued + incoming,
    incoming,
    mayOverflow: { count: eligible.length, digest },
  };
}

/** What the rest of the plan has found. */
export interface Situation {
  pool: Pool;
  demand: Demand;
  counts: RunnerCounts;
  pace: Pace;
  limit: LimitState;
  nodeWaits: NodeWaits;
  snapshot: Snapshot;
}

/** What the pool does about jobs that it cannot take: hands them on or, as a scale set, has GitHub keep them away. */
export function planOverflow(
  situation: Situation,
  now: Millis,
): Pick<PlannerMemory, "jobLimit"> & { overflow?: OverflowJobs; step: Step } {
  const { pool, demand, counts, limit, snapshot } = situation;
  if (pool.overflowTo === undefined) {
    // GitHub assigns a job only so many times, so a paused set asks for no more than its probe's.
    const paused = usesScaleSet(pool) && limit.pausedSince !== undefined;
    return {
      jobLimit: paused ? { most: counts.busy + counts.idle + 1, until: now } : undefined,
      step: NOTHING,
    };
  }

  const stuckAt = stuckFrom(situation, now);
  const stuck = stuckAt <= now;
  const able = stuck ? ableWhileStuck(situation, now) : Math.max(0, counts.wanted - counts.busy);
  const wake = wakeAt(stuckAt, now);
  if (usesScaleSet(pool)) {
    const until = stuck ? now + STANDS_ASIDE : (snapshot.memory.jobLimit?.until ?? now);
    if (until <= now) return { step: wake };
    const message = `The pool asks GitHub for no more jobs than it has runners, so that they go to ${pool.overflowTo}.`;
    return {
      jobLimit: { most: counts.busy + Math.max(able, stuck ? 0 : 1), until },
      step: all([wake, wakeAt(until, now), hold("overflow", message)]),
    };
  }

  const { mayOverflow = { count: 0, digest: 0 }, queued, incoming = 0 } = demand;
  const jobs = Math.min(mayOverflow.count, queued - incoming - able);
  if (jobs <= 0) return { step: wake };
  const message = `${count(jobs, "job")} that this pool cannot take now count for ${pool.overflowTo}.`;
  return { overflow: { ...mayOverflow, count: jobs }, step: all([wake, hold("overflow", message)]) };
}

/** From when launching is of no use, if nothing changes. Infinity while all is well. */
function stuckFrom(situation: Situation, now: Millis): Millis {
  if (isHalted(situation, now)) return now;
  const { pool, counts, nodeWaits, snapshot } = situation;
  const refusals = [snapshot.openCircuits["pod-creation"], snapshot.openCircuits.registration].flatMap(
    (open) => (open && !SHARED_CAUSES.includes(open.cause) ? open.since + CLUSTER_PATIENCE : []),
  );
  const waits = counts.supply.flatMap((runner) => {
    const reason = runner.pod?.waitingReason;
    // The fallback template has its turn first.
    const fallsBack = pool.fallback && !runner.fallback && reason?.cause === "unschedulable";
    return reason && !hadJob(runner) && !nodeWaits.has(runner.name) && !fallsBack
      ? reason.since + NODE_PATIENCE
      : [];
  });
  return Math.min(...refusals, ...waits);
}

/** Not even the runners that are under way can be counted on. */
function isHalted({ pool, pace, snapshot }: Situation, now: Millis): boolean {
  return pace.backingOff || duringOutage(outagesAt(snapshot.health.outages, pool.target), "cluster", now);
}

/** How many jobs the pool can take all the same. */
function ableWhileStuck(situation: Situation, now: Millis): number {
  const { counts, nodeWaits } = situation;
  if (isHalted(situation, now)) return counts.idle;
  return counts.supply.filter(
    (runner) =>
      !hadJob(runner) &&
      ((isUnderWay(runner) && runner.pod?.node !== undefined) || nodeWaits.get(runner.name) === "coming"),
  ).length;
}
