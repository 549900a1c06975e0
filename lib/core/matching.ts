import type { JobSighting } from "./job.ts";
import { isInScope, type Pool, usesScaleSet } from "./pool.ts";

/** The pool whose demand a job counts for: the match with the fewest labels, then the first configured. GitHub itself matches jobs to scale sets. */
export function poolFor(
  pools: readonly Pool[],
  job: Pick<JobSighting, "repository" | "labels" | "isPublic">,
): Pool | undefined {
  if (job.labels.length === 0) return undefined;
  const wanted = job.labels.map((label) => label.toLowerCase());
  let best: Pool | undefined;
  for (const pool of pools) {
    const matches =
      !usesScaleSet(pool) &&
      isInScope(job.repository, pool.home.scope) &&
      (pool.allowPublicRepositories || !job.isPublic) &&
      wanted.every((label) => pool.labels.some((offered) => offered.toLowerCase() === label));
    if (matches && (!best || pool.labels.length < best.labels.length)) best = pool;
  }
  return best;
}
