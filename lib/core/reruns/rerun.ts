import type { RerunPolicy } from "../model/pool.ts";
import { MINUTE, type Millis } from "../util/time.ts";

export interface WorkflowRun {
  id: number;
  attempt: number;
  ended: boolean;
  cancelled: boolean;
  workflowId: number;
  /** The workflow's name and its file's name. */
  names: string[];
  branch?: string;
}

/** `stopped` is a step that began, and was cancelled or never reported its end. */
export type StepOutcome = "failed" | "stopped" | "other";

/** A job that did not pass, with GitHub's annotations on it. */
export interface FailedJob {
  id: number;
  cancelled: boolean;
  completedAt?: Millis;
  /** Of every level. */
  annotations: string;
  /** Without the warnings and notices, which a job that passes has too. */
  errors: string;
  /** In order. Empty when GitHub shows none. */
  steps: StepOutcome[];
}

/** What every pool knows of one attempt at a run. */
export interface Attempt {
  attempt: number;
  /** Those of pools that allow this workflow to be re-run. */
  lostJobs: number[];
  /** Those of them that lost a job pod, which GitHub shows as an ordinary failure. */
  lostPods?: number[];
  /** Written before the request, so that no two are sent. */
  claim?: { id: string; pool: string; at: Millis };
  touchedAt: Millis;
}

export const NOT_RERUN = {
  "run-gone": "GitHub no longer shows the run",
  "already-rerun": "somebody has re-run it already",
  "limit-reached": "it has been re-run twice",
  "workflow-excluded": "rerunInterrupted leaves its workflow out",
  "newer-run": "a newer run of that workflow and branch exists",
  cancelled: "somebody cancelled it",
  "not-lost": "GitHub does not show that the job lost its runner",
  "other-failure": "another of its jobs failed by itself, and would be re-run too",
  "too-old": "it could not be decided in a week",
  refused: "GitHub refused",
} as const;

export type Reason = keyof typeof NOT_RERUN;

export type Decision =
  | { kind: "wait" }
  | { kind: "leave"; reason: Reason }
  /** Without a job, all the failed and cancelled ones. */
  | { kind: "rerun"; job?: number };

const MOST_RERUNS = 2;
/** How long another pool may take to note a loss of its own. */
const OTHER_POOLS_LAG = 5 * MINUTE;

const LOST_RUNNER = /shutdown signal|lost communication/i;
const CUT_SHORT = /operation was cancell?ed/i;
/** A step that the signal itself stopped exits with one of these three. */
const SIGNAL_EXIT = /exit code (130|137|143)\b/i;
const OWN_EXIT = /exit code (?!130\b|137\b|143\b)/i;
// A job's steps write annotations too, so a common word proves nothing.
const CANCELLED_ON_PURPOSE = /(run|job|workflow) was cancell?ed by|higher priority waiting request/i;
const FAIL_FAST = /was cancell?ed because/i;
const TIMED_OUT = /exceeded the maximum execution time/i;

/** What the run itself rules out, before its jobs are read. */
export function objectionTo(
  run: WorkflowRun,
  attempts: readonly Attempt[],
  { only, except }: RerunPolicy,
): Reason | undefined {
  const named = (workflow: string): boolean =>
    run.names.some((name) => name.toLowerCase() === workflow.toLowerCase());
  if (except.some(named) || (only && !only.some(named))) return "workflow-excluded";
  return attempts.filter(({ attempt, claim }) => claim && attempt < run.attempt).length >= MOST_RERUNS
    ? "limit-reached"
    : undefined;
}

/**
 * Whether it had failed already, and the runner was lost during its closing steps. A step with `continue-on-error`
 * leaves its error behind but concludes as a success, so the steps count for more than the errors.
 */
function failedByItself({ errors, steps }: FailedJob): boolean {
  if (steps.length === 0) return OWN_EXIT.test(errors);
  const failures = steps.filter((step) => step === "failed").length;
  if (failures !== 1) return failures > 1;
  // The one failure may be the step that was running when the runner was lost.
  if (SIGNAL_EXIT.test(errors)) return false;
  return OWN_EXIT.test(errors) || steps.includes("stopped", steps.indexOf("failed"));
}

/** GitHub does not always annotate the signal. A step that was cut short, with no other reason given, says the same. */
function lostItsRunner(job: FailedJob): boolean {
  const { annotations, errors } = job;
  if (failedByItself(job) || TIMED_OUT.test(annotations)) return false;
  return LOST_RUNNER.test(errors) || (CUT_SHORT.test(errors) && !FAIL_FAST.test(annotations));
}

/** A job counts as lost only if both the ledger and GitHub say so, or the ledger saw its job pod go. */
export function decideRerun(
  run: WorkflowRun,
  failedJobs: readonly FailedJob[],
  lostJobs: readonly number[],
  now: Millis,
  lostPods: readonly number[] = [],
): Decision {
  const runnerless = failedJobs.filter((job) => lostItsRunner(job) || lostPods.includes(job.id));
  const lost = runnerless.filter(({ id }) => lostJobs.includes(id));
  const others = failedJobs.filter((job) => !lost.includes(job));
  const stopped = others.filter(
    (job) => job.cancelled && !runnerless.includes(job) && !TIMED_OUT.test(job.annotations),
  );

  const onPurpose =
    failedJobs.some(({ annotations }) => CANCELLED_ON_PURPOSE.test(annotations)) ||
    (run.cancelled && stopped.some(({ annotations }) => !FAIL_FAST.test(annotations)));
  if (onPurpose) return { kind: "leave", reason: "cancelled" };

  const endedAt = Math.max(0, ...failedJobs.map(({ completedAt = 0 }) => completedAt));
  const unexplained = lost.length === 0 || runnerless.length > lost.length;
  if (unexplained && now - endedAt < OTHER_POOLS_LAG) return { kind: "wait" };
  if (lost[0] === undefined) return { kind: "leave", reason: "not-lost" };
  if (stopped.length === others.length) return { kind: "rerun" };
  // GitHub re-runs all the failed jobs or a single one, and only once an attempt.
  return lost.length === 1 ? { kind: "rerun", job: lost[0].id } : { kind: "leave", reason: "other-failure" };
}
