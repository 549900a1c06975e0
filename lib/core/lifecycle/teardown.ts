import type { Action, Agenda, Deletion } from "../model/actions.ts";
import {
  type Ending,
  hadJob,
  hasOpenJob,
  hasStarted,
  isOver,
  mayHideJob,
  type Runner,
} from "../model/runner.ts";
import type { DependencyHealth } from "../model/snapshot.ts";
import { hasJobPodsLeft } from "../observed/job-pods.ts";
import { isLossUnread } from "../reruns/losses.ts";
import { FALLBACK_WINDOW, showsLackOfSpot } from "../scaling/fallback.ts";
import { DAY, latest, MINUTE, type Millis, SECOND } from "../util/time.ts";
import { isKnownJobless } from "./deadlines.ts";

/** Evidence comes in any order, so an ending stays open to it for this long. */
const REJUDGED_FOR = 5 * MINUTE;
/** Time for a runner to exit after its job, and for GitHub to take its registration away. */
const SETTLE = 5 * SECOND;
const EXIT_GRACE = 2 * MINUTE;
/** GitHub holds a dead runner busy for about this long, and refuses to remove it. */
const JOB_LEASE = 15 * MINUTE;
const REMOVAL_PACE = 2 * MINUTE;
const LONGEST_JOB = 5 * DAY;
export const FRESH_READ = 3 * SECOND;

/** The next step for a runner that has ended. It holds no slot, however long this takes. */
export function cleanUp(runner: Runner, ending: Ending, health: DependencyHealth, agenda: Agenda): void {
  const { name } = runner;
  const endedAt = runner.endedAt ?? ending.at;
  if (ending.kind === "unsettled") {
    if (agenda.due(ending.at + SETTLE)) agenda.add({ kind: "read-registration", runner: name });
    return;
  }

  const registered = mayBeRegistered(runner, ending);
  if (registered && mayDeregister(runner, endedAt, agenda)) {
    agenda.add({ kind: "deregister", runner: name });
  } else if (runner.podLingeredAt !== undefined) {
    agenda.add({ kind: "delete-pod", runner: name, how: "at-once" });
  } else if (runner.podGoneAt === undefined && runner.podDeletedAt === undefined) {
    const step = podStep(runner, registered, health, agenda);
    if (step) agenda.add(step);
  } else if (!registered && (!(hasOpenJob(runner) || isLossUnread(runner)) || agenda.now >= endedAt + DAY)) {
    const cleanAt = latest(endedAt, runner.podDeletedAt, runner.podGoneAt, runner.deregisteredAt);
    const keptUntil = Math.max(
      cleanAt + REJUDGED_FOR,
      showsLackOfSpot(runner) ? ending.at + FALLBACK_WINDOW : 0,
      // A job that GitHub hid comes to light when its lease lapses, and clears the fault.
      ending.kind === "fault" && runner.registration?.firstOnlineAt !== undefined ? ending.at + JOB_LEASE : 0,
    );
    if (agenda.now >= keptUntil && !hasJobPodsLeft(runner, agenda.now))
      agenda.add({ kind: "forget-runner", runner: name });
  }
}

export function isCleanedUp(runner: Runner): boolean {
  const { ending, podGoneAt, podDeletedAt } = runner;
  return (
    ending !== undefined && !mayBeRegistered(runner, ending) && (podGoneAt ?? podDeletedAt) !== undefined
  );
}

/** GitHub removes a runner that has seen its job through, so an ordinary job costs no call here. */
function mayBeRegistered(runner: Runner, ending: Ending): boolean {
  return (
    runner.launch.stage !== "planned" &&
    runner.deregisteredAt === undefined &&
    runner.registration?.state !== "gone" &&
    !(ending.kind === "finished" && runner.job)
  );
}

function mayDeregister(runner: Runner, endedAt: Millis, agenda: Agenda): boolean {
  if (hasOpenJob(runner) && !(isOver(runner) && agenda.now >= endedAt + JOB_LEASE)) return false;
  return runner.removalRefusedAt === undefined || agenda.due(runner.removalRefusedAt + REMOVAL_PACE);
}

/** A pod is deleted only when it cannot have a job. */
function podStep(
  runner: Runner,
  registered: boolean,
  health: DependencyHealth,
  agenda: Agenda,
): Action | undefined {
  const { name, job, givenUp, podReadAt = 0 } = runner;
  const remove = (how: Deletion): Action => ({ kind: "delete-pod", runner: name, how });
  const read: Action = { kind: "read-pod", runner: name };

  // The kubelet may give its reason a moment after the exit.
  const stop = runner.pod?.disruption ? undefined : runner.pod?.stop;
  if (stop && stop.cause !== "exit-0" && !agenda.due(stop.at + SETTLE)) return undefined;
  // Its node went, but the pod may yet show that it had stopped by itself before that.
  const interruptedAt = runner.ending?.kind === "interrupted" ? runner.endedAt : undefined;
  const wentAt = latest(0, interruptedAt, runner.node?.goneAt);
  if (!runner.pod?.over && !runner.pod?.disruption && podReadAt < wentAt)
    return agenda.due(wentAt) ? read : undefined;
  if (isOver(runner)) return remove(runner.pod?.over ? "gracefully" : "at-once");
  if (job?.completed) {
    const exitedBy = job.completed.at + SETTLE;
    if (podReadAt < exitedBy) return agenda.due(exitedBy) ? read : undefined;
    if (!agenda.due(job.heardAt + EXIT_GRACE)) return undefined;
    return job.completed.unconfirmed ? { kind: "check-job", job, runner: name } : remove("gracefully");
  }
  if (job || registered) return undefined;

  // A removal that succeeded proves nothing: GitHub has let go of runners in the middle of their jobs.
  const unregisteredAt = unregisteredSince(runner);
  const neverOnline = runner.registration?.firstOnlineAt === undefined && !hadJob(runner);
  if (givenUp?.kind === "fault" && givenUp.cause === "start-timeout" && neverOnline) {
    // The wait lets a job event arrive, and lets the replacement be scheduled away from this pod.
    return agenda.due(unregisteredAt + MINUTE) ? remove("gracefully") : undefined;
  }
  if (!hasStarted(runner) && runner.node?.silentSince === undefined) {
    return runner.pod && podReadAt >= agenda.now - FRESH_READ ? remove("if-unchanged") : read;
  }
  const jobless = isKnownJobless(unregisteredAt, health) || agenda.now >= unregisteredAt + LONGEST_JOB;
  return jobless ? remove("gracefully") : undefined;
}

function unregisteredSince(runner: Runner): Millis {
  return runner.deregisteredAt ?? runner.registration?.since ?? runner.launchedAt;
}

/** From when the runner waits for a look at all of GitHub's running jobs, if nothing else can clear it. */
export function awaitsProofSince(runner: Runner): Millis | undefined {
  const { ending, registration } = runner;
  if (mayHideJob(runner)) return ending?.at;
  if (runner.job || runner.podDeletedAt !== undefined || isOver(runner)) return undefined;
  if (ending) return mayBeRegistered(runner, ending) ? undefined : unregisteredSince(runner);
  return registration?.wasBusy && registration.state !== "busy" ? registration.since : undefined;
}

/** Webhooks get lost, so a job that seems to go on is read from GitHub: soon if its runner looks dead. */
export function checkOpenJob(runner: Runner, agenda: Agenda): void {
  const { job, registration } = runner;
  if (job && isLossUnread(runner) && isOver(runner))
    agenda.add({ kind: "check-job", job, runner: runner.name });
  if (!job || job.completed) return;
  const lostAt = runner.endedAt ?? (registration?.state === "gone" ? registration.since : undefined);
  const dueAt =
    lostAt === undefined
      ? job.heardAt + 30 * MINUTE
      : Math.max(lostAt + 30 * SECOND, job.heardAt + 2 * MINUTE);
  if (agenda.now >= dueAt) {
    agenda.add({ kind: lostAt === undefined ? "recheck-job" : "check-job", job, runner: runner.name });
  }
}
