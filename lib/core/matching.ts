import type { JobSighting } from "./job.ts";
import { type Pool, usesScaleSet } from "./pool.ts";
import { isInScope, type Whereabouts } from "./scope.ts";

export type Matchable = Whereabouts & Pick<JobSighting, "labels" | "isPublic">;

export type Offer = Pick<Pool, "labels" | "home" | "allowPublicRepositories">;

/** Whether the pool's runners could take the job, whatever its source. */
export function matches(pool: Offer, job: Matchable): boolean {
  return (
    job.labels.length > 0 &&
    (pool.allowPublicRepositories || !job.isPublic) &&
    job.labels.every((label) =>
      pool.labels.some((offered) => offered.toLowerCase() === label.toLowerCase()),
    ) &&
    isInScope(job, pool.home.scope)
  );
}

/** The pool whose demand a job counts for: the match with the fewest labels, then the first configured. GitHub itself matches jobs to scale sets. */
export function poolFor<P extends Offer>(pools: readonly P[], job: Matchable): P | undefined {
  let best: P | undefined;
  for (const pool of pools) {
    if (!usesScaleSet(pool) && matches(pool, job) && (!best || pool.labels.length < best.labels.length))
      best = pool;
  }
  return best;
}
