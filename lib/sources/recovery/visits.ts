import pLimit from "p-limit";
import type { Priority } from "../../core/budget.ts";
import type { GitHubClient } from "../../github/client.ts";
import { listJobs, listRuns, type Run } from "../../github/jobs.ts";
import { settleAll } from "../../settle.ts";
import type { Recovery } from "../source.ts";

const WIDTH = 8;
/** Of each status. More would not fit in a minute's calls, and the repository would never be done. */
const MOST_RUNS = 250;

export interface Visit {
  hadRuns: boolean;
  /** Every running job was read. */
  whole: boolean;
}

/** One audit's visits to repositories, each of which records the jobs of the open runs there. */
export class Visits {
  readonly done = new Map<string, Visit>();
  private readonly repositoryLimit = pLimit(WIDTH);
  private readonly runLimit = pLimit(WIDTH);

  constructor(
    private readonly github: GitHubClient,
    private readonly recovery: Recovery,
  ) {}

  /** Stops at the first failure, or when time runs out. `done` has those that were finished. */
  async visit(names: readonly string[], priority: Priority): Promise<void> {
    let failed = false;
    const unlessStopped = async <T>(work: () => Promise<T>): Promise<T | undefined> => {
      if (failed || !this.recovery.hasTime()) return undefined;
      return work().catch((error: unknown) => {
        failed = true;
        throw error;
      });
    };

    const visitOne = async (name: string): Promise<void> => {
      // Queued first, so that a run which starts in between is not missed by both.
      const queued = await unlessStopped(() => listRuns(this.github, name, "queued", priority));
      const running = await unlessStopped(() => listRuns(this.github, name, "in_progress", priority));
      if (!queued || !running) return;
      const runs = new Map([...this.sample(running), ...this.sample(queued)].map((run) => [run.id, run]));
      const reads = [...runs.values()].map((run) =>
        this.runLimit(unlessStopped, () => this.recordRun(run, priority)),
      );
      await settleAll(reads);
      if ((await Promise.all(reads)).every(Boolean)) {
        this.done.set(name, { hadRuns: runs.size > 0, whole: running.length <= MOST_RUNS });
      }
    };
    await settleAll(
      names.filter((name) => !this.done.has(name)).map((name) => this.repositoryLimit(visitOne, name)),
    );
  }

  private async recordRun(run: Run, priority: Priority): Promise<true> {
    const at = this.recovery.clock.now();
    const jobs = await listJobs(this.github, run, priority, at);
    await settleAll(jobs.map((job) => this.recovery.record(job, { via: "read", at })));
    return true;
  }

  /** In a new order each time, so that every run has its turn. */
  private sample(runs: readonly Run[]): Run[] {
    return runs
      .map((run) => ({ run, order: this.recovery.random() }))
      .sort((a, b) => a.order - b.order)
      .slice(0, MOST_RUNS)
      .map(({ run }) => run);
  }
}
