import { readFileSync } from "node:fs";
import { type Millis, SECOND } from "../../../lib/core/util/time.ts";
import type { RecordedJob } from "../../../lib/sandbox/github/types.ts";
import { parseTraffic } from "../../../lib/sandbox/scenario/traffic/traffic.ts";

/** The sandbox's times, with a minute for a node. */
export const NODE_START = 60 * SECOND;
export const RUNNER_START = 15 * SECOND;
export const PICKUP = 2 * SECOND;
export const COLD_WAIT = NODE_START + RUNNER_START + PICKUP;

export const readJobs = (file: string): RecordedJob[] => parseTraffic(readFileSync(file, "utf8"), file).jobs;
export const poolOf = ({ labels }: RecordedJob): string => labels[0];

/** When it is queued if every pool is cold. */
export function coldTime({ after, queued }: RecordedJob): Millis {
  return (after ? coldTime(after) + COLD_WAIT + after.runs : 0) + queued;
}

/** Half of the jobs are queued after this. */
export function midpoint(jobs: readonly RecordedJob[]): Millis {
  return jobs.map(coldTime).sort((a, b) => a - b)[jobs.length >> 1];
}

/** One pool's jobs, and those that lead up to them. The rest have no effect on it, and would only slow the replay. */
export function leadingTo(pool: string, jobs: readonly RecordedJob[]): RecordedJob[] {
  // Every run of such a job stays, or the pool would never learn of those that had no followers.
  const nameOf = ({ run, name }: RecordedJob): string => `${run.repository} ${run.workflow} ${name}`;
  const names = new Set<string>();
  const withEarlier = (job?: RecordedJob): RecordedJob[] => (job ? [job, ...withEarlier(job.after)] : []);
  for (const job of jobs)
    if (poolOf(job) === pool) for (const each of withEarlier(job)) names.add(nameOf(each));
  const kept = new Set(jobs.filter((job) => names.has(nameOf(job))).flatMap(withEarlier));
  return jobs.filter((job) => kept.has(job));
}

/** Each pool's jobs as they come while all other pools are cold, so that one replay can try a fixed setting in each. */
export function apart(jobs: readonly RecordedJob[]): RecordedJob[] {
  const copies = new Map(jobs.map((job) => [job, { ...job }]));
  for (const [job, copy] of copies) {
    let { after } = job;
    for (; after && poolOf(after) !== poolOf(job); after = after.after)
      copy.queued += after.queued + COLD_WAIT + after.runs;
    copy.after = after && copies.get(after);
  }
  return [...copies.values()];
}
