import { type AnyJobRef, type Job, type JobRef, refOf } from "./job.ts";
import { lostMinutes } from "./losses.ts";
import type { Reason } from "./rerun.ts";
import type { Ending, Runner, RunnerJob } from "./runner.ts";
import type { Millis } from "./time.ts";

export interface RunnerRecord {
  type: "runner";
  name: string;
  at: Millis;
  launchedAt: Millis;
  onlineAt?: Millis;
  ending: Ending;
  node?: string;
  instance?: string;
  fallback?: boolean;
  /** Present when an interruption took its job. */
  lostMinutes?: number;
  job?: AnyJobRef & Pick<RunnerJob, "name" | "queuedAt" | "startedAt"> & { conclusion?: string };
}

export interface JobRecord
  extends Pick<
    Job,
    | "id"
    | "repository"
    | "runId"
    | "attempt"
    | "name"
    | "workflow"
    | "queuedAt"
    | "startedAt"
    | "conclusion"
    | "runner"
  > {
  type: "job";
  at: Millis;
}

export interface RerunRecord extends Omit<JobRef, "id"> {
  type: "rerun";
  at: Millis;
  /** The jobs that this pool lost in that attempt. */
  jobs: number[];
  outcome: "requested" | Reason;
}

/** How a runner or a job ended, or what became of a lost job. */
export type HistoryRecord = RunnerRecord | JobRecord | RerunRecord;

export function subjectOf(record: HistoryRecord): string | number {
  if (record.type === "rerun") return `${record.runId}-${record.attempt}`;
  return record.type === "job" ? record.id : record.name;
}

export function runnerRecord(runner: Runner, ending: Ending): RunnerRecord {
  const { name, launchedAt, job } = runner;
  return {
    type: "runner",
    name,
    at: runner.endedAt ?? ending.at,
    launchedAt,
    onlineAt: runner.registration?.firstOnlineAt,
    ending,
    node: runner.pod?.node,
    instance: runner.node?.instance,
    fallback: runner.fallback,
    lostMinutes: lostMinutes(runner),
    job: job && {
      ...refOf(job),
      name: job.name,
      queuedAt: job.queuedAt,
      startedAt: job.startedAt,
      conclusion: job.completed?.conclusion,
    },
  };
}

export function jobRecord(job: Job): JobRecord {
  const { id, repository, runId, attempt, name, workflow, queuedAt, startedAt, conclusion, runner } = job;
  const at = job.completedAt ?? job.heardAt;
  return {
    type: "job",
    at,
    id,
    repository,
    runId,
    attempt,
    name,
    workflow,
    queuedAt,
    startedAt,
    conclusion,
    runner,
  };
}
