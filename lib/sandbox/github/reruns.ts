import { DAY } from "../../core/util/time.ts";
import type { Jobs } from "./jobs.ts";
import { type Job, latestJobs, type Run, runStatus } from "./run.ts";
import type { RerunTruth } from "./types.ts";
import type { World } from "./world.ts";

const MOST_RERUNS = 50;
const OLDEST = 30 * DAY;

/** GitHub's rules for a further attempt. Each method returns its refusal, if there is one. */
export class Reruns {
  readonly granted: RerunTruth[] = [];

  constructor(
    private readonly world: World,
    private readonly jobs: Jobs,
  ) {}

  failedJobs(run: Run, by: RerunTruth["by"]): string | undefined {
    if (runStatus(run) !== "completed") return "This workflow is already running";
    const failed = latestJobs(run).filter(({ conclusion }) => conclusion !== "success");
    return this.grant(run, failed, by);
  }

  oneJob(job: Job): string | undefined {
    const { run } = job;
    if (runStatus(run) !== "completed") return "The workflow run containing this job is already running";
    if (job.attempt !== run.attempt) return "Only jobs from the current attempt can be re-run";
    return this.grant(run, [job], "app");
  }

  private grant(run: Run, chosen: Job[], by: RerunTruth["by"]): string | undefined {
    const at = this.world.timeline.now();
    if (chosen.length === 0 || run.attempt > MOST_RERUNS || at - run.createdAt > OLDEST) {
      return "This workflow run cannot be retried";
    }
    this.granted.push({ at, by, runId: run.id, attempt: run.attempt, jobIds: chosen.map(({ id }) => id) });
    this.jobs.nextAttempt(run, new Set(chosen));
    return undefined;
  }
}
