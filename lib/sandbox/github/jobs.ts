import { DAY, type Millis } from "../../core/time.ts";
import type { Dispatcher, RunnerGroup } from "./dispatcher.ts";
import type { Repositories, Repository } from "./repositories.ts";
import type { Conclusion, JobOptions, JobStatus, JobTruth } from "./types.ts";
import type { Webhooks } from "./webhooks.ts";
import type { World } from "./world.ts";

export interface Run {
  readonly id: number;
  readonly number: number;
  readonly repository: Repository;
  readonly workflow: string;
  readonly branch: string;
  readonly createdAt: Millis;
  updatedAt: Millis;
  attempt: number;
  /** The jobs of every attempt. */
  readonly jobs: Job[];
  /** How many jobs of the latest attempt have each status. */
  readonly tally: Record<JobStatus, number>;
  conclusion: Conclusion;
}

/** One attempt at a job. GitHub gives each attempt an id of its own. */
export interface Job extends JobTruth {
  readonly run: Run;
  readonly attempt: number;
  readonly name: string;
  readonly script: JobOptions;
  readonly createdAt: Millis;
  status: JobStatus;
  queuedAt: Millis;
  startedAt?: Millis;
  completedAt?: Millis;
  conclusion?: Conclusion;
  runnerId?: number;
  runnerName?: string;
  runnerGroup?: RunnerGroup;
}

/** Keeps run ids apart from job ids, so that one cannot pass for the other. */
const RUN_IDS = 10 ** 12;
const LONGEST_QUEUED = DAY;

export function runStatus({ tally }: Run): JobStatus {
  if (tally.in_progress > 0) return "in_progress";
  if (tally.queued > 0) return "queued";
  return tally.waiting > 0 ? "waiting" : "completed";
}

/** Workflow runs and their jobs, from queued to completed. */
export class Jobs {
  readonly all: Job[] = [];
  private readonly runs: Run[] = [];
  /** Cancels what would happen to a job that has not started. */
  private readonly pending = new Map<Job, (() => void)[]>();

  constructor(
    private readonly world: World,
    private readonly repositories: Repositories,
    private readonly dispatcher: Dispatcher,
    private readonly webhooks: Webhooks,
  ) {}

  job(id: number): Job | undefined {
    return this.all[id - this.world.firstId];
  }

  run(id: number): Run | undefined {
    return this.runs[id - this.world.firstId - RUN_IDS];
  }

  queue(script: JobOptions): Job[] {
    const name = script.repository ?? (script.public ? "public-app" : "app");
    const repository = this.repositories.push(name, script.public);
    let run: Run | undefined;
    return Array.from({ length: script.count }, () => {
      if (!run || !script.oneRun) run = this.openRun(repository, script);
      return this.add(run, script);
    });
  }

  start(job: Job, runner: { id: number; name: string; group: RunnerGroup }): void {
    this.leaveQueue(job);
    job.startedAt = this.world.timeline.now();
    job.runnerId = runner.id;
    job.runnerName = runner.name;
    job.runnerGroup = runner.group;
    this.move(job, "in_progress");
  }

  complete(job: Job, conclusion: Conclusion): void {
    this.leaveQueue(job);
    job.completedAt = this.world.timeline.now();
    job.conclusion = conclusion;
    if (conclusion !== "success" && job.run.conclusion !== "failure") job.run.conclusion = conclusion;
    this.move(job, "completed");
    if (runStatus(job.run) === "completed") job.run.repository.openRuns.delete(job.run);
  }

  private openRun(repository: Repository, script: JobOptions): Run {
    const now = this.world.timeline.now();
    const run: Run = {
      id: this.world.firstId + RUN_IDS + this.runs.length,
      number: repository.runs.length + 1,
      repository,
      workflow: script.workflow ?? "CI",
      branch: script.branch ?? "main",
      createdAt: now,
      updatedAt: now,
      attempt: 1,
      jobs: [],
      tally: { queued: 0, waiting: 0, in_progress: 0, completed: 0 },
      conclusion: "success",
    };
    this.runs.push(run);
    repository.runs.push(run);
    repository.openRuns.add(run);
    return run;
  }

  private add(run: Run, script: JobOptions): Job {
    const now = this.world.timeline.now();
    const job: Job = {
      id: this.world.firstId + this.all.length,
      run,
      attempt: run.attempt,
      reruns: run.attempt - 1,
      routable: !script.unroutable,
      name: script.name ?? "build",
      labels: script.labels,
      script,
      createdAt: now,
      queuedAt: now,
      status: "queued",
    };
    this.all.push(job);
    run.jobs.push(job);
    run.tally.queued++;
    this.webhooks.announce(job);
    if (script.cancelAfter !== undefined) this.cancelUnlessStarted(job, script.cancelAfter);
    if (script.approveAfter === undefined) this.release(job);
    else this.awaitApproval(job, script.approveAfter);
    return job;
  }

  private awaitApproval(job: Job, delay: Millis): void {
    this.move(job, "waiting");
    this.unlessStarted(job, delay, () => {
      job.queuedAt = this.world.timeline.now();
      this.move(job, "queued");
      this.release(job);
    });
  }

  private release(job: Job): void {
    this.cancelUnlessStarted(job, LONGEST_QUEUED);
    if (!job.script.unroutable) this.dispatcher.addJob(job);
  }

  private cancelUnlessStarted(job: Job, delay: Millis): void {
    this.unlessStarted(job, delay, () => this.complete(job, "cancelled"));
  }

  private unlessStarted(job: Job, delay: Millis, step: () => void): void {
    this.pending.set(job, [...(this.pending.get(job) ?? []), this.world.timeline.after(delay, step)]);
  }

  private leaveQueue(job: Job): void {
    for (const cancel of this.pending.get(job) ?? []) cancel();
    this.pending.delete(job);
    this.dispatcher.withdrawJob(job);
  }

  private move(job: Job, status: JobStatus): void {
    job.run.tally[job.status]--;
    job.run.tally[status]++;
    job.run.updatedAt = this.world.timeline.now();
    job.status = status;
    this.webhooks.announce(job);
  }
}
