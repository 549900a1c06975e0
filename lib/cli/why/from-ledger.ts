import { type AnyJobRef, hasRestId } from "../../core/model/job.ts";
import { scopeOf } from "../../core/model/scope.ts";
import { type Life, lifeOf } from "../../core/status/history.ts";
import type { JobAddress } from "../../diagnostics/job.ts";
import type { Evidence } from "./evidence.ts";
import type { KnownJob } from "./finding.ts";
import { scaleSetOf } from "./queue.ts";

export function jobOf({ name: runner, job }: Life): KnownJob | undefined {
  if (!job) return undefined;
  const { id, queuedAt, ...rest } = job;
  const status = job.conclusion === undefined ? "running" : "completed";
  return { ...rest, id: typeof id === "number" ? id : undefined, status, createdAt: queuedAt, runner };
}

/** The jobs at an address as Rollcall last heard of them. A scale set knows a job only by its run. */
export async function jobsInLedger(address: JobAddress, evidence: Evidence): Promise<KnownJob[]> {
  const { origin, repository, runId, attempt, jobId } = address;
  const isMeant = (job: AnyJobRef): boolean =>
    job.runId === runId &&
    job.repository.toLowerCase() === repository.toLowerCase() &&
    (!hasRestId(job) || (job.id === (jobId ?? job.id) && job.attempt === (attempt ?? job.attempt)));
  const jobOn = (life: Life): KnownJob[] =>
    [life.job && isMeant(life.job) && jobOf(life)].filter((job) => !!job);
  const pools = evidence.pools.filter(
    ({ config }) => !config || scopeOf(config.target.scope).origin === origin,
  );

  const taken = pools.flatMap(({ rows }) => [...rows.runners.values()].map(lifeOf).flatMap(jobOn));
  // A job that was offered to other pools has a row in each.
  const listed = [...new Map(pools.flatMap(({ rows }) => [...rows.jobs])).values()]
    .filter((row) => isMeant(row) && !taken.some(({ id }) => id === row.id))
    .map(
      ({ rev: _, status, ...row }): KnownJob => ({ ...row, status: status === "unsure" ? "queued" : status }),
    );
  const assigned = pools
    .flatMap((pool) => scaleSetOf(pool)?.report?.waiting ?? [])
    .filter((arrival) => arrival.runId === runId)
    .slice(0, listed.some(({ status }) => status === "queued") ? 0 : 1)
    .map(({ queuedAt }): KnownJob => ({ repository, runId, status: "queued", createdAt: queuedAt }));

  const present = [...listed, ...assigned, ...taken];
  const exact = present.filter(({ id }) => id !== undefined && id === jobId);
  if (present.length > 0) return exact.length > 0 ? exact : present;
  return evidence.search(evidence.daysOf().reverse(), pools, (record) =>
    record.type === "runner" ? jobOn(record) : [],
  );
}
