import type { JobObservation } from "../model/job.ts";
import { type Pool, usesScaleSet } from "../model/pool.ts";
import { isInScope, type Whereabouts } from "../model/scope.ts";

export type Matchable = Whereabouts & Pick<JobObservation, "labels" | "isPublic">;

export type Offer = Pick<Pool, "labels" | "target" | "allowPublicRepositories">;

/** Whether the pool's runners could take the job, whatever its source. */
export function matches(pool: Offer, job: Matchable): boolean {
  return (
    job.labels.length > 0 &&
    (pool.allowPublicRepositories || !job.isPublic) &&
    job.labels.every((label) =>
      pool.labels.some((offered) => offered.toLowerCase() === label.toLowerCase()),
    ) &&
    isInScope(job, pool.target.scope)
  );
}

/** The webhook pools that a job is offered to, in turn: the fewest labels first, then as configured. */
export function poolsFor<P extends Offer>(pools: readonly P[], job: Matchable): P[] {
  return pools
    .filter((pool) => !usesScaleSet(pool) && matches(pool, job))
    .sort((a, b) => a.labels.length - b.labels.length);
}

/** The pool that is told of a job. GitHub itself matches jobs to scale sets, so they come last. */
export function poolFor<P extends Offer>(pools: readonly P[], job: Matchable): P | undefined {
  return poolsFor(pools, job)[0] ?? pools.find((pool) => matches(pool, job));
}
