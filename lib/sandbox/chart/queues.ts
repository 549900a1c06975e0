import type { Pool } from "../../core/model/pool.ts";
import { poolFor } from "../../core/scaling/matching.ts";
import type { GitHubHosts } from "../github/hosts.ts";
import type { Job } from "../github/run.ts";
import type { Interval } from "./series.ts";

/** When each attempt of each job was queued, by the name of its pool. Jobs that match none are under `undefined`. */
export function waitsByPool(
  githubs: GitHubHosts,
  pools: readonly Pool[],
): Map<string | undefined, Interval[]> {
  const waits = new Map<string | undefined, Interval[]>();
  for (const { origin, attempts } of githubs.all) {
    for (const job of attempts.filter(wasQueued)) {
      const name = poolOfJob(pools, job, origin)?.name;
      const ofPool = waits.get(name) ?? [];
      ofPool.push({ from: job.queuedAt, to: job.startedAt ?? job.completedAt ?? Infinity });
      waits.set(name, ofPool);
    }
  }
  return waits;
}

/** Not one that awaits approval, nor the copy that a re-run makes of a job that keeps its result. */
function wasQueued({ script, queuedAt, createdAt }: Job): boolean {
  return queuedAt >= createdAt + (script.approveAfter ?? 0);
}

function poolOfJob(pools: readonly Pool[], { labels, run }: Job, origin: string): Pool | undefined {
  const { site, name } = run.repository;
  const job = {
    labels: [...labels],
    isPublic: !run.repository.private,
    repository: `${site.organisation}/${name}`,
    enterprise: site.enterprise,
    origin,
  };
  return poolFor(pools, job);
}
