import type { Runner } from "./runner.ts";
import { hadJob, isIdle, isPodRemoved } from "./runner.ts";

// pending → registering → starting → idle → busy
//     └──────────┴────────────┴────────┴──────┴─► retiring / terminating → gone

/** A runner in one of these holds a slot in its pool. */
export type LivePhase =
  /** Its row is written, and its pod has yet to be created. */
  | "pending"
  /** It has a pod, which lacks its registration and Secret. */
  | "registering"
  /** It has all that it needs, and GitHub does not show it online. */
  | "starting"
  | "idle"
  | "busy";

export type LeavingPhase =
  /** It works, and Rollcall has chosen to deregister it. A job that it gets first brings it back. */
  | "retiring"
  /** It has ended, and something of it is left in the cluster or at GitHub. */
  | "terminating"
  /** Only its row is left, which late evidence can still correct. */
  | "gone";

export type Phase = LivePhase | LeavingPhase;

const PHASE_OF_STAGE = { planned: "pending", created: "registering", launched: "starting" } as const;

export function phaseOf(runner: Runner): Phase {
  return leavingPhaseOf(runner) ?? livePhaseOf(runner);
}

/** Undefined for a live runner. */
export function leavingPhaseOf(runner: Runner): LeavingPhase | undefined {
  const { ending, retirement, podLingeredAt } = runner;
  if (!ending) return retirement && "retiring";
  const isDone = isRemoved(runner) && podLingeredAt === undefined && ending.kind !== "unsettled";
  return isDone ? "gone" : "terminating";
}

/** It has ended, and its registration and its pod have been removed. Its ending may yet wait for GitHub's word. */
export function isRemoved(runner: Runner): boolean {
  return runner.ending !== undefined && !mayBeRegistered(runner) && isPodRemoved(runner);
}

/** GitHub's word outranks the launch's stage, which a restored table can have set back. */
export function livePhaseOf(runner: Runner): LivePhase {
  if (hadJob(runner)) return "busy";
  return isIdle(runner) ? "idle" : PHASE_OF_STAGE[runner.launch.stage];
}

export function isLive(runner: Runner): boolean {
  return leavingPhaseOf(runner) === undefined;
}

export function countPhases(runners: Iterable<Runner>): Record<Phase, number> {
  const counts = {
    pending: 0,
    registering: 0,
    starting: 0,
    idle: 0,
    busy: 0,
    retiring: 0,
    terminating: 0,
    gone: 0,
  };
  for (const runner of runners) counts[phaseOf(runner)] += 1;
  return counts;
}

/** GitHub removes a runner that has seen its job through, so an ordinary job costs no call to deregister. */
export function mayBeRegistered({ launch, deregisteredAt, registration, ending, job }: Runner): boolean {
  return (
    launch.stage !== "planned" &&
    deregisteredAt === undefined &&
    registration?.state !== "gone" &&
    !(ending?.kind === "finished" && job)
  );
}
