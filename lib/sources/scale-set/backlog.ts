import type { Agenda } from "../../core/model/actions.ts";
import { isOverdue, type Job, TOMBSTONE_LIFE } from "../../core/model/job.ts";
import type { Pool } from "../../core/model/pool.ts";
import { queuedIn, type Report } from "../../core/model/scale-set.ts";
import type { Snapshot } from "../../core/model/snapshot.ts";
import { CHECKS_PER_PLAN } from "../../core/scaling/taken.ts";
import { latest, MINUTE, type Millis } from "../../core/util/time.ts";

/** The oldest job sets off an alarm, and with no webhook only a read tells that it has started. */
const OLDEST_CHECK = 2 * MINUTE;

/** The jobs that GitHub keeps while a scale set is full. They are reported, and start no runner. */
export interface Backlog {
  count: number;
  oldestQueuedAt?: Millis;
}

/** Undefined unless the set is full. Its statistics leave these jobs out, so they are known by webhook and by sweep. */
export function backlogOf(
  pool: Pool,
  report: Report | undefined,
  { jobs }: Snapshot,
  agenda: Agenda,
): Backlog | undefined {
  const { now } = agenda;
  for (const { id, status, heardAt } of jobs)
    if (status !== "queued" && now >= heardAt + TOMBSTONE_LIFE) agenda.add({ kind: "forget-job", job: id });
  const queued = jobs.filter(({ status }) => status === "queued").sort((a, b) => a.queuedAt - b.queuedAt);
  const waiting = queued.filter(({ pending }) => !pending);
  const full = report !== undefined && report.assigned >= (pool.maxRunners ?? Infinity);

  const isDoubtful = (job: Job): boolean =>
    isOverdue(job, now) ||
    (full && job === waiting[0] && now >= latest(job.heardAt, job.checkedAt) + OLDEST_CHECK);
  for (const job of queued.filter(isDoubtful).slice(0, CHECKS_PER_PLAN))
    agenda.add({ kind: "recheck-job", job });
  if (!full) return undefined;
  const count = Math.max(0, waiting.length - queuedIn(report));
  return { count, oldestQueuedAt: count > 0 ? waiting[0]?.queuedAt : undefined };
}

/** What waits for a pool, as `status` and the metrics tell it. */
export function withBacklog(demand: { queued: number; oldestQueuedAt?: Millis; backlog?: Backlog }): {
  queued: number;
  oldestQueuedAt?: Millis;
} {
  const times = [demand.oldestQueuedAt, demand.backlog?.oldestQueuedAt].filter((at) => at !== undefined);
  return {
    queued: demand.queued + (demand.backlog?.count ?? 0),
    oldestQueuedAt: times.length > 0 ? Math.min(...times) : undefined,
  };
}
