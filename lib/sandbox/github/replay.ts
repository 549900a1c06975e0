import type { Millis } from "../../core/util/time.ts";
import type { Jobs } from "./jobs.ts";
import type { Job, Repository, Run } from "./run.ts";
import type { JobScript, RecordedJob, RecordedRun } from "./types.ts";
import type { World } from "./world.ts";

/** Asked about each job as it is queued. */
export type IsHosted = (job: RecordedJob, repository: Repository) => boolean;

interface RunProgress {
  /** Absent until its first job is queued. */
  run?: Run;
  /** Shared with the run, which they keep open. */
  readonly upcoming: Run["upcoming"];
}

/** Queues recorded jobs, each at its time or once the job that it needs has run to its end. */
export class Replay {
  private readonly followers = new Map<RecordedJob, RecordedJob[]>();
  private readonly scripts = new Map<RecordedJob, JobScript>();
  private readonly recordings = new Map<JobScript, RecordedJob>();
  private readonly runs = new Map<RecordedRun, RunProgress>();

  constructor(
    private readonly world: World,
    private readonly jobs: Jobs,
    private readonly defaultRepository: string | undefined,
    private readonly isHosted: IsHosted,
  ) {
    jobs.onRanToEnd((job) => this.ended(job));
  }

  begin(recorded: readonly RecordedJob[]): void {
    for (const job of recorded) {
      if (!job.after) this.queueIn(job.queued, job);
      else if (!this.followers.get(job.after)?.push(job)) this.followers.set(job.after, [job]);
    }
  }

  private ended({ script, run }: Job): void {
    const recorded = this.recordings.get(script);
    for (const follower of (recorded && this.followers.get(recorded)) ?? []) {
      // A re-run repeats the followers in its own run, and no others.
      if (!this.scripts.has(follower) || this.progressOf(follower).run === run)
        this.queueIn(follower.queued, follower);
    }
  }

  private queueIn(delay: Millis, recorded: RecordedJob): void {
    const progress = this.progressOf(recorded);
    const script = this.scriptOf(recorded);
    const cancel = this.world.timeline.after(delay, () => {
      progress.upcoming.delete(cancel);
      progress.run ??= this.open(recorded.run, progress);
      script.hosted = this.isHosted(recorded, progress.run.repository);
      this.jobs.queueIn(progress.run, script);
    });
    progress.upcoming.add(cancel);
  }

  /** A recording names no branch. With one each, no run is taken to supersede another. */
  private open(
    { repository = this.defaultRepository, workflow, event }: RecordedRun,
    { upcoming }: RunProgress,
  ): Run {
    const branch = `change-${this.jobs.runCount + 1}`;
    return this.jobs.openRun({ repository, workflow, event, branch }, upcoming);
  }

  private progressOf({ run }: RecordedJob): RunProgress {
    const progress = this.runs.get(run) ?? { upcoming: new Set() };
    this.runs.set(run, progress);
    return progress;
  }

  private scriptOf(recorded: RecordedJob): JobScript {
    const { name, labels, runs, conclusion, after } = recorded;
    const script = this.scripts.get(recorded) ?? {
      name,
      labels,
      runs,
      ends: conclusion === "success" ? undefined : conclusion,
      needs: after && this.scripts.get(after),
    };
    this.scripts.set(recorded, script);
    this.recordings.set(script, recorded);
    return script;
  }
}
