import type { Outage } from "../model/health.ts";
import type { JobRef, Loss } from "../model/job.ts";
import type { Runner } from "../model/runner.ts";
import { isPodRemoved } from "../model/runner.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { AUDIT_OVERDUE } from "../model/timings.ts";
import { outgrewJobPod } from "../observed/job-pods.ts";
import { outagesAt } from "../observed/outages.ts";
import { passedOwnLimit } from "../observed/pod-facts.ts";
import type { Step } from "../step.ts";
import { act, all, notBefore } from "../step.ts";
import { HOUR, MINUTE, type Millis } from "../util/time.ts";

const RERUN_REMEMBERED = HOUR;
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
  if (job?.completed && podGoneAt - job.completed.at > AUDIT_OVERDUE) return true;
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

/** Puts each lost job forward for a re-run, and has its run looked at until that is decided. */
export function rerunStep({ runners, losses, health }: Snapshot, reruns: boolean, now: Millis): Step {
  if (!reruns) return act(losses.map(({ job }) => ({ kind: "forget-loss", job: job.id })));
  const lost = runners.filter(
    (runner) =>
      // Once its pod is gone, no more evidence can come from there.
      runner.job?.completed &&
      isPodRemoved(runner) &&
      !runner.lossNoted &&
      !isLossUnread(runner) &&
      lostItsJob(runner) &&
      !endedUnseen(runner, outagesAt(health.outages, runner.target)),
  );
  const steps = [act(lost.map(({ name }) => ({ kind: "note-loss", runner: name })))];

  const reviewed = new Set<string>();
  for (const { job, reviewAt, requestedAt = 0 } of losses) {
    const attempt = `${job.runId}/${job.attempt}`;
    if (reviewAt === undefined) {
      if (now - requestedAt >= RERUN_REMEMBERED) steps.push(act({ kind: "forget-loss", job: job.id }));
    } else if (!reviewed.has(attempt)) {
      if (reviewAt <= now) reviewed.add(attempt);
      steps.push(notBefore(reviewAt, now, act({ kind: "review-run", job })));
    }
  }
  return all(steps);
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
