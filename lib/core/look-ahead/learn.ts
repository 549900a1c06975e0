import { hash } from "node:crypto";
import {
  type Arrived,
  type Bucket,
  type Ended,
  FOLLOWS_WITHIN,
  type Followers,
  type JobName,
  type JobTiming,
  type PastRun,
  type Sample,
} from "../model/look-ahead.ts";
import { ROUNDING } from "../observed/pod-facts.ts";
import { groupBy } from "../util/group-by.ts";
import { DAY, type Millis } from "../util/time.ts";

export const SAMPLE_LIFE = 14 * DAY;
export const MOST_SAMPLES = 16;
/** A repository has this many buckets of two jobs at most, even if its jobs' names never repeat. */
const BUCKETS = 256;
const JOBS_PER_BUCKET = 2;
/** The pools with the most followers, so that a sample's size has a limit too. */
const MOST_POOLS = 8;

function digestOf({ workflow, name }: JobName): string {
  return hash("sha256", JSON.stringify([workflow, name])).slice(0, 16);
}

export function bucketOf(job: JobName): number {
  return Number.parseInt(digestOf(job).slice(0, 4), 16) % BUCKETS;
}

/** A sample for each job that ended. An arrival follows the job of its run that ended last before it. */
export function samplesFrom(timings: readonly JobTiming[]): { job: Ended; sample: Sample }[] {
  return groupBy(timings, ({ repository, runId }) => `${repository} ${runId}`).flatMap((run) => {
    const ended = run.filter((timing) => timing.type === "ended").sort((a, b) => b.at - a.at);
    const followers = new Map<Ended, Arrived[]>(ended.map((job) => [job, []]));
    for (const arrival of run.filter((timing) => timing.type === "arrived")) {
      for (const via of ["event", "message"]) {
        const earlier = ended.find((job) => job.via === via && mayFollow(arrival, job));
        if (earlier) followers.get(earlier)?.push(arrival);
      }
    }
    return [...followers].map(([job, arrivals]) => {
      // A guess is dropped when its job fails, so what follows a failure is not guessed at.
      const counted = job.succeeded ? countByPool(arrivals) : [];
      return { job, sample: [job.at, job.runId, job.wait, job.duration, counted] satisfies Sample };
    });
  });
}

function mayFollow(arrival: Arrived, { at, wait, duration }: Ended): boolean {
  const wasQueuedAt = at - duration - wait;
  return arrival.at > wasQueuedAt && arrival.at >= at - ROUNDING && arrival.at <= at + FOLLOWS_WITHIN;
}

function countByPool(arrivals: readonly Arrived[]): Followers {
  const told = (pool: string, via: string): number =>
    arrivals.filter((each) => each.pool === pool && each.via === via).length;
  return [...new Set(arrivals.map(({ pool }) => pool))]
    .map((pool): Followers[number] => [pool, Math.max(told(pool, "event"), told(pool, "message"))])
    .sort((a, b) => b[1] - a[1])
    .slice(0, MOST_POOLS);
}

/** Safe to repeat. A job is kept only while some sample has followers, and a newcomer displaces the less known of two. */
export function withSample(bucket: Bucket | undefined, job: JobName, sample: Sample): Bucket | undefined {
  const [at, runId] = sample;
  const digest = digestOf(job);
  const known = samplesOf(bucket, job, at);
  if (known.length === 0 && !hasFollowers(sample)) return bucket;
  const samples = [sample, ...known.filter((each) => each[0] !== at || each[1] !== runId)]
    .sort((a, b) => b[0] - a[0])
    .slice(0, MOST_SAMPLES);
  const worth = (of: readonly Sample[]): number => unexpired(of, at).filter(hasFollowers).length;
  const others = (bucket?.jobs ?? [])
    .filter((each) => each.digest !== digest && worth(each.samples) > 0)
    .sort((a, b) => worth(b.samples) - worth(a.samples))
    .slice(0, JOBS_PER_BUCKET - 1);
  return { jobs: worth(samples) > 0 ? [{ digest, samples }, ...others] : others };
}

/** How the job's last runs went, for each pool in which it has lately had followers more than once. */
export function pastRunsByPool(
  bucket: Bucket | undefined,
  job: JobName,
  now: Millis,
): Map<string, PastRun[]> {
  const samples = samplesOf(bucket, job, now);
  const pools = samples.slice(0, MOST_SAMPLES / 2).flatMap((sample) => sample[4].map(([pool]) => pool));
  const repeated = new Set(pools.filter((pool, index) => pools.indexOf(pool) < index));
  const runsIn = (pool: string): PastRun[] =>
    samples.map(([, , wait, duration, followers]) => [wait, duration, new Map(followers).get(pool) ?? 0]);
  return new Map([...repeated].map((pool) => [pool, runsIn(pool)]));
}

function samplesOf(bucket: Bucket | undefined, job: JobName, now: Millis): Sample[] {
  const digest = digestOf(job);
  return unexpired(bucket?.jobs.find((each) => each.digest === digest)?.samples ?? [], now);
}

/** DynamoDB deletes expired items days late, so age is checked here. */
function unexpired(samples: readonly Sample[], now: Millis): Sample[] {
  return samples.filter(([at]) => now - at < SAMPLE_LIFE);
}

function hasFollowers(sample: Sample): boolean {
  return sample[4].length > 0;
}
