import type { Agenda } from "../model/actions.ts";
import type { JobRef } from "../model/job.ts";
import type { Runner } from "../model/runner.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { outgrewJobPod } from "../observed/job-pods.ts";
import { type Outage, outagesAt } from "../observed/outages.ts";
import { passedOwnLimit } from "../observed/pod-facts.ts";
import { HOUR, MINUTE, type Millis, SECOND } from "../util/time.ts";

/** A job that an interruption took, until it has been decided whether to run it again. */
export interface Loss {
  job: JobRef;
  at: Millis;
  /** Its runner lived, and reported the loss of the job's pod as it would any failure. */
  ofJobPod?: boolean;
  /** When to look at its run next. Absent once the re-run is known to have begun. */
  reviewAt?: Millis;
  /** When the re-run was asked for. Its jobs are known by this for a while. */
  requestedAt?: Millis;
}

const RERUN_REMEMBERED = HOUR;
const AUDIT_MISSED = 90 * SECOND;
const AFTERMATH = ["instance-stopped", "node-leaving", "node-gone", "vanished"];

/** A warning makes any later ending an interruption, even that of a job which failed before the node went. */
export function lostItsJob(runner: Runner): boolean {
  const { ending, job, pod } = runner;
  const stoppedByItself =
    passedOwnLimit(pod) || outgrewJobPod(runner) || (pod?.stop?.cause === "exit-0" && !pod.disruption);
  return ending?.kind === "interrupted" && job !== undefined && (ending.ofJobPod || !stoppedByItself);
}

/** A re-run needs the job's REST id and attempt, which a scale set does not give. */
export function isLossUnread(runner: Runner): boolean {
  return runner.job?.completed?.unconfirmed === true && lostItsJob(runner);
}

/** While no audit can look or record, a job can run out of memory and its emptied node be scaled away, and leave the same signs. */
function endedUnseen({ ending, pod, job, podGoneAt = 0 }: Runner, outages: readonly Outage[]): boolean {
  if (ending?.kind !== "interrupted" || !AFTERMATH.includes(ending.cause) || pod?.stop || pod?.disruption)
    return false;
  if (job?.completed && podGoneAt - job.completed.at > AUDIT_MISSED) return true;
  return outages.some(
    ({ system, from, to }) => system === "cluster" && from < ending.at && ending.at < to + 2 * MINUTE,
  );
}

/** The work that was thrown away with a runner. */
export function lostMinutes(runner: Runner): number | undefined {
  const { ending, job } = runner;
  if (!ending || job?.startedAt === undefined || !lostItsJob(runner)) return undefined;
  return Math.round((10 * Math.max(0, ending.at - job.startedAt)) / MINUTE) / 10;
}

export function tendLosses({ runners, losses, health }: Snapshot, reruns: boolean, agenda: Agenda): void {
  for (const runner of runners) {
    // Once its pod is gone, no more evidence can come from there.
    const settled = runner.job?.completed && (runner.podGoneAt ?? runner.podDeletedAt) !== undefined;
    if (
      reruns &&
      settled &&
      !runner.lossNoted &&
      !isLossUnread(runner) &&
      lostItsJob(runner) &&
      !endedUnseen(runner, outagesAt(health.outages, runner.target))
    )
      agenda.add({ kind: "note-loss", runner: runner.name });
  }

  const reviewed = new Set<string>();
  for (const { job, reviewAt, requestedAt = 0 } of losses) {
    const attempt = `${job.runId}/${job.attempt}`;
    if (!reruns || (reviewAt === undefined && agenda.now - requestedAt >= RERUN_REMEMBERED)) {
      agenda.add({ kind: "forget-loss", job: job.id });
    } else if (reviewAt !== undefined && !reviewed.has(attempt) && agenda.due(reviewAt)) {
      reviewed.add(attempt);
      agenda.add({ kind: "review-run", job });
    }
  }
}

/** How many of these jobs belong to a re-run of ours. */
export function countReruns(jobs: readonly JobRef[], losses: readonly Loss[]): number {
  const ours = new Set(
    losses.flatMap(({ job, requestedAt }) =>
      requestedAt === undefined ? [] : [`${job.runId}/${job.attempt + 1}`],
    ),
  );
  return ours.size === 0 ? 0 : jobs.filter(({ runId, attempt }) => ours.has(`${runId}/${attempt}`)).length;
}
