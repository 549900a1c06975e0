import type { Millis } from "../../core/util/time.ts";
import type { Cancellation, Ending } from "./endings.ts";
import type { Conclusion, JobScript, JobStatus, JobTruth, Site } from "./types.ts";

export interface Repository {
  readonly id: number;
  readonly site: Site;
  readonly name: string;
  readonly private: boolean;
  pushedAt: Millis;
  /** Oldest first. */
  readonly runs: Run[];
  readonly openRuns: Set<Run>;
  readonly workflows: Map<string, Workflow>;
}

export interface Workflow {
  readonly id: number;
  readonly name: string;
  readonly path: string;
  /** Oldest first. */
  readonly runs: Run[];
  readonly runsByBranch: Map<string, Run[]>;
}

export interface Run {
  readonly id: number;
  readonly number: number;
  readonly repository: Repository;
  readonly workflow: Workflow;
  readonly branch: string;
  readonly event: string;
  readonly createdAt: Millis;
  updatedAt: Millis;
  attempt: number;
  /** The jobs of every attempt. */
  readonly jobs: Job[];
  /** How many jobs of the latest attempt have each status. */
  readonly counts: Record<JobStatus, number>;
  /** Jobs that are due and that GitHub does not show yet, as the functions that call them off. */
  readonly upcoming: Set<() => void>;
  conclusion: Conclusion;
}

/** One attempt at a job. GitHub gives each attempt an id of its own. */
export interface Job extends Omit<JobTruth, "url"> {
  readonly run: Run;
  readonly attempt: number;
  readonly name: string;
  readonly script: JobScript;
  readonly createdAt: Millis;
  status: JobStatus;
  queuedAt: Millis;
  startedAt?: Millis;
  completedAt?: Millis;
  conclusion?: Conclusion;
  /** It waits for another job to end. */
  held?: boolean;
  /** The scale set that it is assigned to, whose runners alone may take it. */
  scaleSetId?: number;
  runnerId?: number;
  runnerName?: string;
  runnerGroup?: { id: number; name: string };
  readonly annotations: string[];
  /** Annotations of the level `warning`. */
  warnings?: string[];
  /** How each of its steps concluded. */
  steps?: Conclusion[];
  cancellation?: Cancellation;
  /** Tells its runner, if that still lives, to stop. */
  abandon?: (ending: Ending) => void;
}

export function runStatus({ counts, upcoming }: Run): JobStatus {
  if (counts.in_progress > 0) return "in_progress";
  if (counts.queued > 0) return "queued";
  if (counts.waiting > 0) return "waiting";
  return upcoming.size > 0 ? "in_progress" : "completed";
}

export function latestJobs(run: Run): Job[] {
  return run.jobs.filter(({ attempt }) => attempt === run.attempt);
}

export function runConclusion(run: Run): Conclusion {
  const jobs = latestJobs(run);
  if (
    jobs.some(({ cancellation }) => cancellation?.kind === "person" || cancellation?.kind === "superseded")
  ) {
    return "cancelled";
  }
  const worstFirst = ["failure", "cancelled"] as const;
  return worstFirst.find((each) => jobs.some(({ conclusion }) => conclusion === each)) ?? "success";
}
