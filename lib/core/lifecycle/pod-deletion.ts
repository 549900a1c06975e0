import type { Deletion } from "../actions.ts";
import type { DependencyHealth } from "../model/health.ts";
import { mayBeRegistered } from "../model/phase.ts";
import type { Runner, RunnerJob } from "../model/runner.ts";
import { hadJob, hasStarted, isOver, isPodRemoved, mayHideJob } from "../model/runner.ts";
import { FRESH_READ } from "../model/timings.ts";
import { isKnownJobless } from "../observed/outages.ts";
import type { Step } from "../step.ts";
import { act, NOTHING, notBefore, wakeAt } from "../step.ts";
import type { Millis } from "../util/time.ts";
import { DAY, latest, MINUTE, SECOND } from "../util/time.ts";

/** Time for a runner to exit after its job, and for GitHub to take its registration away. */
export const SETTLE = 5 * SECOND;
const EXIT_GRACE = 2 * MINUTE;
const LONGEST_JOB = 5 * DAY;

/** For a runner that has ended. Its pod is deleted only when it cannot have a job. */
export function podDeletionStep(runner: Runner, health: DependencyHealth, now: Millis): Step {
  if (runner.podLingeredAt !== undefined) return deletePod(runner, "at-once");
  if (isPodRemoved(runner)) return NOTHING;
  const waiting = awaitEvidence(runner, now);
  if (waiting) return waiting;
  if (isOver(runner)) return deletePod(runner, runner.pod?.over ? "gracefully" : "at-once");
  if (runner.job) return afterJob(runner, runner.job, now);
  return mayBeRegistered(runner) ? NOTHING : withoutKnownJob(runner, health, now);
}

/** Deleting the pod would take away the reason for its end. Undefined once that is in the row. */
function awaitEvidence(runner: Runner, now: Millis): Step | undefined {
  const { pod, ending, endedAt, node, podReadAt = 0 } = runner;
  if (pod?.disruption) return undefined;
  // The kubelet may give its reason a moment after the exit.
  const stop = pod?.stop;
  if (stop && stop.cause !== "exit-0" && now < stop.at + SETTLE) return wakeAt(stop.at + SETTLE, now);
  // Its node went, but the pod may yet show that it had stopped by itself before that.
  const wentAt = latest(0, ending?.kind === "interrupted" ? endedAt : undefined, node?.goneAt);
  return !pod?.over && podReadAt < wentAt ? notBefore(wentAt, now, readPod(runner)) : undefined;
}

/** A runner exits by itself after its job, and is given time to. */
function afterJob(runner: Runner, job: RunnerJob, now: Millis): Step {
  if (!job.completed) return NOTHING;
  const exitedBy = job.completed.at + SETTLE;
  if ((runner.podReadAt ?? 0) < exitedBy) return notBefore(exitedBy, now, readPod(runner));
  const step = job.completed.unconfirmed
    ? act({ kind: "check-job", job, runner: runner.name })
    : deletePod(runner, "gracefully");
  return notBefore(job.heardAt + EXIT_GRACE, now, step);
}

/** That it is deregistered proves nothing: GitHub has let go of runners in the middle of their jobs. */
function withoutKnownJob(runner: Runner, health: DependencyHealth, now: Millis): Step {
  const { givenUp, registration, node, pod, podReadAt = 0 } = runner;
  const since = unregisteredSince(runner);
  const neverOnline = registration?.firstOnlineAt === undefined && !hadJob(runner);
  // The wait lets a job event arrive, and lets the replacement be scheduled away from this pod.
  if (givenUp?.kind === "fault" && givenUp.cause === "start-timeout" && neverOnline)
    return notBefore(since + MINUTE, now, deletePod(runner, "gracefully"));
  if (!hasStarted(runner) && node?.silentSince === undefined)
    return pod && podReadAt >= now - FRESH_READ ? deletePod(runner, "if-unchanged") : readPod(runner);
  return isKnownJobless(since, health) || now >= since + LONGEST_JOB
    ? deletePod(runner, "gracefully")
    : NOTHING;
}

/** From when the runner waits for a look at all of GitHub's running jobs, if nothing else can clear it. */
export function awaitsProofSince(runner: Runner): Millis | undefined {
  const { ending, registration } = runner;
  if (mayHideJob(runner)) return ending?.at;
  if (runner.job || runner.podDeletedAt !== undefined || isOver(runner)) return undefined;
  if (ending) return mayBeRegistered(runner) ? undefined : unregisteredSince(runner);
  return registration?.wasBusy && registration.state !== "busy" ? registration.since : undefined;
}

function unregisteredSince(runner: Runner): Millis {
  return runner.deregisteredAt ?? runner.registration?.since ?? runner.launchedAt;
}

function deletePod({ name }: Runner, how: Deletion): Step {
  return act({ kind: "delete-pod", runner: name, how });
}

function readPod({ name }: Runner): Step {
  return act({ kind: "read-pod", runner: name });
}
