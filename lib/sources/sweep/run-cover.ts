import type { Job } from "../../core/model/job.ts";
import type { Runner } from "../../core/model/runner.ts";
import { latest, MINUTE, type Millis } from "../../core/util/time.ts";

/** So few cost little to read every time. */
const FEW_RUNS = 8;
const SILENCE = 10 * MINUTE;

/**
 * The open runs whose jobs a sweep need not read: the ledger has an open job of each, and has heard of the run lately
 * or has read it since. A run's jobs are queued when it starts or when another ends, which is when it is heard of.
 */
export function coveredRuns(jobs: readonly Job[], runners: readonly Runner[], now: Millis): Set<number> {
  const runs = new Map<number, { open: boolean; heardAt: Millis; checkedAt: Millis }>();
  const note = (runId: number, open: boolean, heardAt: Millis, checkedAt?: Millis): void => {
    const known = runs.get(runId);
    runs.set(runId, {
      open: open || known?.open === true,
      heardAt: latest(heardAt, known?.heardAt),
      checkedAt: latest(checkedAt ?? 0, known?.checkedAt),
    });
  };
  for (const { runId, status, heardAt, checkedAt } of jobs)
    note(runId, status !== "completed", heardAt, checkedAt);
  const listed = new Set(runs.keys());
  // A scale set's jobs have no rows of their own.
  for (const { job } of runners)
    if (job && !listed.has(job.runId)) note(job.runId, !job.completed, job.heardAt);

  const open = [...runs].filter(([, run]) => run.open);
  if (open.length <= FEW_RUNS) return new Set();
  return new Set(
    open
      .filter(([, { heardAt, checkedAt }]) => now - heardAt < SILENCE || checkedAt > heardAt)
      .map(([id]) => id),
  );
}
