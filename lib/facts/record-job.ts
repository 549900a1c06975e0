import { type JobNews, type JobSighting, mergeJob, type Provenance } from "../core/job.ts";
import { poolFor } from "../core/matching.ts";
import { ownsName, poolFinder } from "../core/names.ts";
import { withJob } from "../core/observation.ts";
import type { Deployment } from "../core/pool.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { loadPoolEntries } from "../ledger/partition.ts";
import { slots } from "../ledger/slots.ts";

/** Records what was heard of a job, on its runner and in the pool that it counts for. */
export class JobRecorder {
  private readonly configuredPoolOf: (runner: string) => string | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly deployment: Deployment,
  ) {
    this.configuredPoolOf = poolFinder(
      deployment.id,
      deployment.pools.map(({ name }) => name),
    );
  }

  /** Returns the pools to wake. A job that matches no pool and runs on no runner of ours writes nothing. */
  async recordJob(job: JobSighting, provenance: Provenance): Promise<string[]> {
    // The runner comes first. The other way round, a pass in between would take it for an idle spare.
    const runnerPool = await this.recordOnRunner(job, provenance);

    const pool = poolFor(this.deployment.pools, job)?.name;
    if (pool !== undefined) {
      const guess = job.status === "queued" && provenance.via === "event" ? "absent" : undefined;
      await this.ledger.update(slots.job(pool, job.id), (known) => mergeJob(known, job, provenance), guess);
    }
    return [...new Set([runnerPool, pool])].filter((name) => name !== undefined);
  }

  /** Returns the runner's pool, if it is ours. */
  async recordOnRunner(job: JobNews, provenance: Provenance): Promise<string | undefined> {
    const pool = await this.poolOfRunner(job.runner);
    if (pool !== undefined && job.runner !== undefined)
      await this.ledger.update(
        slots.runner(pool, job.runner),
        (runner) => runner && withJob(runner, job, provenance),
      );
    return pool;
  }

  /** A pool that is draining, or newer than this function's configuration, is known only to the ledger. */
  private async poolOfRunner(runner: string | undefined): Promise<string | undefined> {
    if (runner === undefined || !ownsName(this.deployment.id, runner)) return undefined;
    const configured = this.configuredPoolOf(runner);
    if (configured !== undefined) return configured;
    const listed = (await loadPoolEntries(this.ledger)).map(({ name }) => name);
    return poolFinder(this.deployment.id, listed)(runner);
  }
}
