import { DAY, MINUTE, type Millis } from "../../core/util/time.ts";
import { Concurrency } from "./concurrency.ts";
import type { Dispatcher } from "./dispatcher.ts";
import {
  annotationsOf,
  type Cancellation,
  CUT_SHORT,
  conclusionOf,
  type Ending,
  scriptedEnding,
} from "./endings.ts";
import { LastAttempt } from "./job-truth.ts";
import type { Repositories } from "./repositories.ts";
import { type Job, latestJobs, type Run, runConclusion, runStatus } from "./run.ts";
import type { JobOptions, JobScript, JobStatus, JobTruth, RunOptions } from "./types.ts";
import type { Webhooks } from "./webhooks.ts";
import type { World } from "./world.ts";

/** Keeps run ids apart from job ids, so that one cannot pass for the other. */
const RUN_IDS = 10 ** 12;
const LONGEST_QUEUED = DAY;
/** How long GitHub waits for a runner to confirm a cancellation. */
const LONGEST_CANCELLING = 5 * MINUTE;
const HOSTED_GROUP = { id: 0, name: "GitHub Actions" };
const FIRST_HOSTED_ID = 1_000_000_001;

/** Workflow runs and their jobs, from queued to completed. */
export class Jobs {
  readonly truths: JobTruth[] = [];
  readonly all: Job[] = [];
  private readonly lastAttempts = new Map<Job, LastAttempt>();
  /** Jobs that a re-run will repeat once the job that they need has ended. */
  private readonly toRepeat = new Map<JobScript, Job>();
  private readonly runs: Run[] = [];
  private readonly listeners: ((job: Job) => void)[] = [];
  private readonly endListeners: ((job: Job) => void)[] = [];
  private readonly concurrency = new Concurrency((job) => this.letGo(job));
  private hostedRunners = 0;
  /** Cancels what would happen to a job if it neither started nor ended. */
  private readonly pending = new Map<Job, (() => void)[]>();

  constructor(
    private readonly world: World,
    private readonly repositories: Repositories,
    private readonly dispatcher: Dispatcher,
    private readonly webhooks: Webhooks,
  ) {}

  /** The listener runs just after each change of a job's status. */
  onMove(listener: (job: Job) => void): void {
    this.listeners.push(listener);
  }

  /** The listener runs when a job ends as its script says, in time to keep its run open. */
  onRanToEnd(listener: (job: Job) => void): void {
    this.endListeners.push(listener);
  }

  get runCount(): number {
    return this.runs.length;
  }

  job(id: number): Job | undefined {
    return this.all[id - this.world.firstId];
  }

  run(id: number): Run | undefined {
    return this.runs[id - this.world.firstId - RUN_IDS];
  }

  requireRun(id: number): Run {
    const run = this.run(id);
    if (!run) throw new Error(`There is no workflow run ${id}`);
    return run;
  }

  queue(script: JobOptions): JobTruth[] {
    let run = script.runId === undefined ? undefined : this.requireRun(script.runId);
    if (run && runStatus(run) === "completed") throw new Error(`Workflow run ${run.id} has ended`);
    const together = run !== undefined || script.oneRun || script.failFast;
    return Array.from({ length: script.count }, () => {
      if (!run || !together) run = this.openRun(script);
      return this.queueIn(run, script);
    });
  }

  queueIn(run: Run, script: JobScript): JobTruth {
    const earlier = this.toRepeat.get(script);
    this.toRepeat.delete(script);
    run.repository.openRuns.add(run);
    return this.follow(this.add(run, script, earlier ? earlier.reruns + 1 : 0), earlier);
  }

  start(
    job: Job,
    runner: { id: number; name: string; group: Job["runnerGroup"] },
    abandon: Job["abandon"],
  ): void {
    this.leaveQueue(job);
    job.startedAt = this.world.timeline.now();
    job.runnerId = runner.id;
    job.runnerName = runner.name;
    job.runnerGroup = runner.group;
    job.abandon = abandon;
    this.move(job, "in_progress");
    if (job.script.timeout !== undefined) this.cancelAfter(job, job.script.timeout, { kind: "timeout" });
  }

  complete(job: Job, ending: Ending): void {
    if (job.status === "completed") return;
    const { quirks, timeline } = this.world;
    const { run, cancellation } = job;
    this.leaveQueue(job);
    job.completedAt = timeline.now();
    job.abandon = undefined;
    job.conclusion = conclusionOf(cancellation ?? ending, quirks);
    if (ending !== cancellation) job.annotations.push(...annotationsOf(ending, quirks));
    else if (job.startedAt !== undefined) job.annotations.push(CUT_SHORT);
    this.move(job, "completed");
    this.concurrency.leave(job);
    if (job.script.failFast && !cancellation && job.conclusion !== "success") {
      for (const sibling of latestJobs(run).filter(({ script }) => script === job.script)) {
        this.cancel(sibling, { kind: "fail-fast", failed: job.name });
      }
    }
    if (!cancellation && ending.kind === scriptedEnding(job.script).kind) {
      for (const listener of this.endListeners) listener(job);
    }
    this.closeIfDone(run);
  }

  cancelRun(run: Run, cancellation: Cancellation): void {
    if (runStatus(run) === "completed") throw new Error(`Workflow run ${run.id} has ended`);
    const isCutShort = run.upcoming.size > 0;
    for (const callOff of run.upcoming) callOff();
    run.upcoming.clear();
    for (const job of latestJobs(run)) this.cancel(job, cancellation);
    if (isCutShort && this.closeIfDone(run)) run.conclusion = "cancelled";
  }

  /**
   * Every job gets a new id. Those that need a chosen one wait for it again. The rest of those not chosen keep
   * their result, and are announced as completed again.
   */
  nextAttempt(run: Run, chosen: ReadonlySet<Job>): void {
    const previous = latestJobs(run);
    run.attempt++;
    run.updatedAt = this.world.timeline.now();
    run.counts.completed = 0;
    run.repository.openRuns.add(run);
    const repeated = new Set([...chosen].map(({ script }) => script));
    for (const old of previous) {
      const { script } = old;
      if (script.needs && repeated.has(script.needs)) {
        repeated.add(script);
        this.toRepeat.set(script, old);
      } else if (chosen.has(old)) this.follow(this.add(run, script, old.reruns + 1), old);
      else this.follow(this.enter({ ...old, cancellation: undefined }), old);
    }
  }

  openRun(script: RunOptions, upcoming: Run["upcoming"] = new Set()): Run {
    const now = this.world.timeline.now();
    const name = script.repository ?? (script.public ? "public-app" : "app");
    const repository = this.repositories.push(name, script.public);
    const workflow = this.repositories.workflow(repository, script.workflow ?? "CI");
    const run: Run = {
      id: this.world.firstId + RUN_IDS + this.runs.length,
      number: workflow.runs.length + 1,
      repository,
      workflow,
      branch: script.branch ?? "main",
      event: script.event ?? "push",
      createdAt: now,
      updatedAt: now,
      attempt: 1,
      jobs: [],
      counts: { queued: 0, waiting: 0, in_progress: 0, completed: 0 },
      upcoming,
      conclusion: "success",
    };
    const ofBranch = workflow.runsByBranch.get(run.branch) ?? [];
    workflow.runsByBranch.set(run.branch, ofBranch);
    for (const list of [this.runs, repository.runs, workflow.runs, ofBranch]) list.push(run);
    return run;
  }

  private closeIfDone(run: Run): boolean {
    if (runStatus(run) !== "completed") return false;
    run.conclusion = runConclusion(run);
    run.repository.openRuns.delete(run);
    return true;
  }

  private follow(job: Job, earlier: Job | undefined): JobTruth {
    const known = earlier && this.lastAttempts.get(earlier);
    const truth = known ?? new LastAttempt(job);
    if (!known) this.truths.push(truth);
    truth.job = job;
    this.lastAttempts.set(job, truth);
    return truth;
  }

  private add(run: Run, script: JobScript, reruns: number): Job {
    const job = this.enter({
      run,
      reruns,
      routable: !script.unroutable,
      name: script.name ?? "build",
      labels: script.labels,
      script,
      queuedAt: this.world.timeline.now(),
      status: "queued",
      annotations: [],
    });
    if (script.cancelAfter !== undefined) this.cancelAfter(job, script.cancelAfter, { kind: "person" });
    if (script.hosted) this.concurrency.enter(job);
    else if (script.approveAfter === undefined) this.release(job);
    else this.awaitApproval(job, script.approveAfter);
    return job;
  }

  private enter(fields: Omit<Job, "id" | "attempt" | "createdAt">): Job {
    const { firstId, timeline } = this.world;
    const { run } = fields;
    const job = { ...fields, id: firstId + this.all.length, attempt: run.attempt, createdAt: timeline.now() };
    this.all.push(job);
    run.jobs.push(job);
    run.counts[job.status]++;
    this.webhooks.announce(job);
    return job;
  }

  private cancel(job: Job, cancellation: Cancellation): void {
    if (job.status === "completed" || job.cancellation) return;
    job.cancellation = cancellation;
    job.annotations.push(...annotationsOf(cancellation, this.world.quirks));
    if (job.status === "in_progress") {
      job.abandon?.(cancellation);
      this.unlessMoved(job, LONGEST_CANCELLING, () => this.complete(job, cancellation));
    } else this.complete(job, cancellation);
  }

  private runHosted(job: Job): void {
    const id = FIRST_HOSTED_ID + this.hostedRunners++;
    const runner = { id, name: `GitHub Actions ${id}`, group: HOSTED_GROUP };
    this.start(job, runner, (ending) => this.unlessMoved(job, 0, () => this.complete(job, ending)));
    this.unlessMoved(job, job.script.runs, () => this.complete(job, scriptedEnding(job.script)));
  }

  private awaitApproval(job: Job, delay: Millis): void {
    this.move(job, "waiting");
    this.unlessMoved(job, delay, () => {
      job.queuedAt = this.world.timeline.now();
      this.move(job, "queued");
      this.release(job);
    });
  }

  private release(job: Job): void {
    this.cancelAfter(job, LONGEST_QUEUED, { kind: "timeout" });
    this.concurrency.enter(job);
  }

  private letGo(job: Job): void {
    if (job.script.hosted) this.runHosted(job);
    else if (!job.script.unroutable) this.dispatcher.addJob(job);
  }

  private cancelAfter(job: Job, delay: Millis, cancellation: Cancellation): void {
    this.unlessMoved(job, delay, () => this.cancel(job, cancellation));
  }

  private unlessMoved(job: Job, delay: Millis, step: () => void): void {
    this.pending.set(job, [...(this.pending.get(job) ?? []), this.world.timeline.after(delay, step)]);
  }

  private leaveQueue(job: Job): void {
    for (const cancel of this.pending.get(job) ?? []) cancel();
    this.pending.delete(job);
    this.dispatcher.withdrawJob(job);
  }

  private move(job: Job, status: JobStatus): void {
    job.run.counts[job.status]--;
    job.run.counts[status]++;
    job.run.updatedAt = this.world.timeline.now();
    job.status = status;
    this.webhooks.announce(job);
    for (const listener of this.listeners) listener(job);
  }
}
