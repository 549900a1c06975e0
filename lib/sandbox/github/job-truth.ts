import type { Millis } from "../../core/util/time.ts";
import { jobUrl } from "./bodies/job.ts";
import type { Job } from "./run.ts";
import type { Conclusion, JobStatus, JobTruth, RunTruth } from "./types.ts";

/** Follows a job from one attempt to the next. */
export class LastAttempt implements JobTruth {
  constructor(public job: Job) {}

  get id(): number {
    return this.job.id;
  }
  get url(): string {
    return jobUrl(this.job);
  }
  get run(): RunTruth {
    return this.job.run;
  }
  get name(): string {
    return this.job.name;
  }
  get labels(): readonly string[] {
    return this.job.labels;
  }
  get status(): JobStatus {
    return this.job.status;
  }
  get conclusion(): Conclusion | undefined {
    return this.job.conclusion;
  }
  get queuedAt(): Millis {
    return this.job.queuedAt;
  }
  get startedAt(): Millis | undefined {
    return this.job.startedAt;
  }
  get completedAt(): Millis | undefined {
    return this.job.completedAt;
  }
  get runnerName(): string | undefined {
    return this.job.runnerName;
  }
  get reruns(): number {
    return this.job.reruns;
  }
  get routable(): boolean {
    return this.job.routable && !this.job.held;
  }
}
