import type { Job } from "./job.ts";
import type { Ending, Runner } from "./runner.ts";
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
  job?: { id: number; repository: string; runId: number; attempt: number; conclusion?: string };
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

/** How a runner or a job ended. */
export type HistoryRecord = RunnerRecord | JobRecord;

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
    job: job && {
      id: job.id,
      repository: job.repository,
      runId: job.runId,
      attempt: job.attempt,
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
