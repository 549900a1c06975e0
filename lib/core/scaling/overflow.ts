import type { Pace } from "../failures/limit.ts";
import type { Agenda } from "../model/actions.ts";
import { type Pool, usesScaleSet } from "../model/pool.ts";
import { hadJob, isUnderWay, type Runner } from "../model/runner.ts";
import type { LimitState, PoolState, Snapshot } from "../model/snapshot.ts";
import { duringOutage, outagesAt } from "../observed/outages.ts";
import { count } from "../util/text.ts";
import { MINUTE, type Millis, SECOND } from "../util/time.ts";
import { NODE_PATIENCE, type NodeWaits } from "./autoscalers.ts";
import type { Demand } from "./demand.ts";
import { poolsFor } from "./matching.ts";
import { admits, type GroupAccess } from "./runner-group.ts";
import type { RunnerCounts } from "./sizing.ts";

const CLUSTER_PATIENCE = 20 * SECOND;
/** A set with no jobs cannot tell whether it is still stuck, so for this long it takes them one at a time. */
const STANDS_ASIDE = 10 * MINUTE;
/** Another pool would meet these too. */
const SHARED_CAUSES = ["github-unavailable", "github-rate-limited"];
/** The sender writes it again each minute. */
const OVERFLOW_LIFE = 3 * MINUTE;

/** Jobs that one pool hands to another. It is kept in the partition of the one that takes them. */
export interface Overflow {
  from: string;
  count: number;
  /** Changes when the jobs that may overflow do, though their count may not. */
  digest: number;
  at: Millis;
}

export type OverflowJobs = Pick<Overflow, "count" | "digest">;

/** Adds the jobs that other pools hand to this one, and notes which of its own `receiver` could take. */
export function withOverflow(
  demand: Demand,
  snapshot: Snapshot,
  receiver: { pool: Pool; group?: GroupAccess } | undefined,
  now: Millis,
): Demand {
  const handed = snapshot.overflows.filter(({ at }) => now - at < OVERFLOW_LIFE);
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

export interface Predicament {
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
  predicament: Predicament,
  agenda: Agenda,
): Pick<PoolState, "jobLimit"> & { overflow?: OverflowJobs } {
  const { pool, demand, counts, limit, snapshot } = predicament;
  if (pool.overflowTo === undefined) {
    // GitHub assigns a job only so many times, so a paused set asks for no more than its probe's.
    const paused = usesScaleSet(pool) && limit.pausedSince !== undefined;
    return { jobLimit: paused ? { most: counts.busy + counts.idle + 1, until: agenda.now } : undefined };
  }

  const { stuck, able } = ability(predicament, agenda);
  if (usesScaleSet(pool)) {
    const until = stuck ? agenda.now + STANDS_ASIDE : snapshot.state.jobLimit?.until;
    if (until === undefined || agenda.due(until)) return { jobLimit: undefined };
    agenda.hold(
      "overflow",
      `The pool asks GitHub for no more jobs than it has runners, so that they go to ${pool.overflowTo}.`,
    );
    return { jobLimit: { most: counts.busy + Math.max(able, stuck ? 0 : 1), until } };
  }

  const { mayOverflow = { count: 0, digest: 0 }, queued, incoming = 0 } = demand;
  const jobs = Math.min(mayOverflow.count, queued - incoming - able);
  if (jobs <= 0) return {};
  agenda.hold(
    "overflow",
    `${count(jobs, "job")} that this pool cannot take now count for ${pool.overflowTo}.`,
  );
  return { overflow: { ...mayOverflow, count: jobs } };
}

/** Whether launching is of no use just now, and how many jobs the pool can take all the same. */
function ability(
  { pool, counts, pace, nodeWaits, snapshot }: Predicament,
  agenda: Agenda,
): { stuck: boolean; able: number } {
  const { openCircuits } = snapshot.state;
  const free = counts.supply.filter((runner) => !hadJob(runner));
  const hopeless = ({ name, pod, fallback }: Runner): boolean =>
    pod?.waitingReason !== undefined &&
    !nodeWaits.has(name) &&
    // The fallback template has its turn first.
    !(pool.fallback && !fallback && pod.waitingReason.cause === "unschedulable") &&
    agenda.due(pod.waitingReason.since + NODE_PATIENCE);
  const refused = [openCircuits["pod-creation"], openCircuits.registration].some(
    (openCircuit) =>
      openCircuit &&
      !SHARED_CAUSES.includes(openCircuit.cause) &&
      agenda.due(openCircuit.since + CLUSTER_PATIENCE),
  );
  if (pace.backingOff || duringOutage(outagesAt(snapshot.health.outages, pool.target), "cluster", agenda.now))
    return { stuck: true, able: counts.idle };
  if (!refused && !free.some(hopeless))
    return { stuck: false, able: Math.max(0, counts.wanted - counts.busy) };
  return {
    stuck: true,
    able: free.filter(
      (runner) =>
        (isUnderWay(runner) && runner.pod?.node !== undefined) || nodeWaits.get(runner.name) === "coming",
    ).length,
  };
}
