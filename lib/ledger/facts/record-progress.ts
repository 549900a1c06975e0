import { isUrgent, withProgress } from "../../core/look-ahead/guesses.ts";
import { pastRunsByPool } from "../../core/look-ahead/learn.ts";
import type { JobObservation, RunnerJobObservation } from "../../core/model/job.ts";
import type { JobProgress, JobTiming } from "../../core/model/look-ahead.ts";
import type { Pool } from "../../core/model/pool.ts";
import { isInScope, mayShareJobs, scopeOf } from "../../core/model/scope.ts";
import { poolFor } from "../../core/scaling/matching.ts";
import { SECOND } from "../../core/util/time.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { settleAll, waitAtMost } from "../../runtime/settle.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { itemKeys } from "../item-keys.ts";
import type { Ledger } from "../ledger.ts";

/** A delivery, or a scale set's next poll, waits no longer than this for a slow table. */
const PATIENCE = SECOND;

/** What both sources can say of a job. */
interface Heard {
  job: RunnerJobObservation;
  origin: string;
  isPublic: boolean;
  via: JobTiming["via"];
  /** The pool that it is for, if any. */
  pool: Pool | undefined;
  /** The pools that its followers may be for. */
  pools: readonly Pool[];
}

/** Records a job's progress for the pools that look ahead: to learn from, and to guess on. It fails no delivery. */
export class ProgressRecorder {
  private readonly lookingAhead: readonly Pool[];

  constructor(
    private readonly ledger: Ledger,
    private readonly runtime: Pick<Runtime, "deployment" | "clock" | "queue" | "log">,
  ) {
    this.lookingAhead = runtime.deployment.pools.filter(({ lookAhead }) => lookAhead);
  }

  fromEvent(job: JobObservation): Promise<void> {
    const { pools, origin } = this.runtime.deployment;
    const inScope = this.lookingAhead.filter(({ target }) => isInScope(job, target.scope));
    const pool = inScope.length > 0 ? poolFor(pools, job) : undefined;
    return this.record({
      job,
      origin: job.origin ?? origin,
      isPublic: job.isPublic,
      via: "event",
      pool,
      pools: inScope,
    });
  }

  /** A message does not say whether a repository is public, so it may be if the set's pool allows that. */
  fromMessage(job: RunnerJobObservation, pool: Pool): Promise<void> {
    const { scope } = pool.target;
    const pools = this.lookingAhead.filter(({ target }) => mayShareJobs(target.scope, scope));
    const { origin } = scopeOf(scope);
    return this.record({ job, origin, isPublic: pool.allowPublicRepositories, via: "message", pool, pools });
  }

  private async record(heard: Heard): Promise<void> {
    const { job, isPublic } = heard;
    const pools = heard.pools.filter(({ allowPublicRepositories }) => allowPublicRepositories || !isPublic);
    // A job that waits for an approval, or for its concurrency group, is not under way.
    if (pools.length === 0 || job.status === "waiting" || job.pending) return;
    const progress = progressOf(heard, this.runtime.clock.now());
    // A re-run announces the jobs that it does not repeat again, with the times of their own attempt.
    if (heard.via === "event" && progress.ended && progress.ended.at < progress.queuedAt) return;
    const timing = timingOf(progress, heard);
    const work = settleAll([
      timing && this.ledger.overwrite(itemKeys.timing(timing, job.id), timing),
      this.updateGuesses(progress, isPublic, pools),
    ]).catch((error) =>
      this.runtime.log.warn(`Could not look ahead from a job: ${messageOf(error)}`, { job: job.id }),
    );
    if (!(await waitAtMost(this.runtime.clock, PATIENCE, work)))
      this.runtime.log.warn("Could not look ahead from a job: the table is slow", { job: job.id });
  }

  private async updateGuesses(
    progress: JobProgress,
    isPublic: boolean,
    pools: readonly Pool[],
  ): Promise<void> {
    const { workflow: _, ...job } = progress;
    const bucket = await this.ledger.read(itemKeys.bucket(progress));
    const byPool = pastRunsByPool(bucket, progress, this.runtime.clock.now());
    await settleAll(
      pools.map(async ({ name: pool }) => {
        const pastRuns = byPool.get(pool);
        if (!pastRuns) return;
        // A job that has ended gets a row too, so that late word of its start makes no guess.
        const guess = await this.ledger.update(itemKeys.guess(pool, job), (known) =>
          known ? withProgress(known, progress) : { ...job, isPublic, pastRuns },
        );
        if (guess && isUrgent(guess, progress)) await this.runtime.queue.send({ pool });
      }),
    );
  }
}

function progressOf({ job, origin }: Heard, now: number): JobProgress {
  const { runId, workflow = "", name, createdAt, startedAt, completedAt = now, conclusion } = job;
  return {
    repository: `${origin}/${job.repository}`.toLowerCase(),
    workflow,
    name,
    runId,
    queuedAt: createdAt,
    startedAt,
    ended: job.status === "completed" ? { at: completedAt, succeeded: conclusion === "success" } : undefined,
  };
}

function timingOf(progress: JobProgress, { job, pool, via }: Heard): JobTiming | undefined {
  const { repository, workflow, name, runId, queuedAt, startedAt, ended } = progress;
  if (job.status === "queued" && pool?.lookAhead)
    return { type: "arrived", repository, runId, at: queuedAt, pool: pool.name, via };
  if (!ended || startedAt === undefined) return undefined;
  const [wait, duration] = [Math.max(0, startedAt - queuedAt), Math.max(0, ended.at - startedAt)];
  return { type: "ended", repository, workflow, name, runId, via, wait, duration, ...ended };
}
