import { isDeepStrictEqual } from "node:util";
import { LIMITS } from "../../config/limits.ts";
import { resolvePools } from "../../config/resolve.ts";
import type { Pool } from "../../core/model/pool.ts";
import { HOUR, type Millis, SECOND } from "../../core/util/time.ts";
import { UserError } from "../../runtime/user-error.ts";
import { sum } from "../../sandbox/chart/series.ts";
import type { World } from "../../sandbox/world.ts";
import { busyHours } from "./busy-hours.ts";
import { canTake, poolsWithJobs } from "./pools.ts";
import { type Question, Replayer } from "./replay.ts";
import { best, nextToTry, type Outlook, type Setting, type Trial } from "./search.ts";

/** One pool's waits move the jobs that follow in another, so a setting may miss beside the others' best. */
const MOST_CONFIRMATIONS = 3;

export interface PoolAdvice {
  name: string;
  jobs: number;
  /** Each setting that was tried, as it did in its latest replay. */
  trials: Trial[];
  /** As it did in the last replay. If it does not meet the wait, it is the nearest. */
  advised: Trial;
}

export interface Advice {
  waitSeconds: number;
  hours: number;
  replays: number;
  pools: PoolAdvice[];
  withoutJobs: string[];
  notes: string[];
}

/** Told of each replay as it begins. */
export type OnReplay = (replay: {
  number: number;
  searching: string[];
  world: World;
  length: Millis;
}) => void;

/** Pools share no nodes, so each replay takes a step of every pool's search. */
export async function advise(question: Question, onReplay?: OnReplay): Promise<Advice> {
  const { config, traffic, wait, podsPerNode } = question;
  const all = resolvePools(config);
  const candidates = poolsWithJobs(all, traffic);
  const replayer = new Replayer(question);
  const length = replayer.period.to - replayer.period.from;
  let replays = 0;
  const replay = (settings: Map<string, Setting>, searching: string[]) => {
    const number = ++replays;
    return replayer.replay(settings, (world) => onReplay?.({ number, searching, world, length }));
  };

  const colds = new Map(candidates.map((pool) => [pool.name, cold(pool)]));
  let last = await replay(colds, [...colds.keys()]);
  if (last.pools.size === 0) throw new UserError(["No job is for any pool.", ...last.notes].join("\n"));

  // The minimums together may not pass the cap across pools.
  const kept = sum(all.map(({ name, minRunners }) => (last.pools.has(name) ? 0 : minRunners)));
  const share = Math.floor(((config.maxRunners ?? Infinity) - kept) / last.pools.size);
  const outlooks = new Map<PoolAdvice, Outlook>();
  for (const pool of candidates) {
    const measured = last.pools.get(pool.name);
    if (!measured) continue;
    const { trial, arrivals, peak } = measured;
    const hasRoom = trial.setting.schedules.length < LIMITS.schedulesPerPool;
    const outlook = {
      cold: trial.setting,
      mostSpares: Math.min(peak, share, pool.maxRunners ?? LIMITS.runnersPerPool),
      spareHours: length / HOUR / podsPerNode,
      hasFollowers: traffic.jobs.some((job) => job.after && canTake(pool, job)),
      busyHours: hasRoom ? busyHours(arrivals, replayer.period) : undefined,
    };
    outlooks.set({ name: pool.name, jobs: arrivals.length, trials: [trial], advised: trial }, outlook);
  }
  const pools = [...outlooks.keys()];

  for (let confirmations = 0; confirmations < MOST_CONFIRMATIONS; ) {
    const settings = new Map<string, Setting>();
    const searching: string[] = [];
    for (const [{ name, trials }, outlook] of outlooks) {
      const next = nextToTry(outlook, trials);
      settings.set(name, next ?? best(trials).setting);
      if (next) searching.push(name);
    }
    if (searching.length === 0) {
      if (pools.every(({ name, advised }) => advised.setting === settings.get(name))) break;
      confirmations++;
    }
    last = await replay(settings, searching);
    for (const pool of pools) record(pool, last.pools.get(pool.name)?.trial ?? pool.advised);
  }

  const withoutJobs = all.map(({ name }) => name).filter((name) => !pools.some((pool) => pool.name === name));
  const hours = Number((length / HOUR).toFixed(3));
  return { waitSeconds: wait / SECOND, hours, replays, pools, withoutJobs, notes: last.notes };
}

/** No spares. A schedule's maximum is a limit that the user has set, so it stays. */
function cold({ schedules = [] }: Pool): Setting {
  const limits = schedules.filter(({ maxRunners }) => maxRunners !== undefined);
  return { minRunners: 0, schedules: limits.map(({ minRunners: _, ...limit }) => limit), lookAhead: false };
}

function record(pool: PoolAdvice, trial: Trial): void {
  const others = pool.trials.filter(({ setting }) => !isDeepStrictEqual(setting, trial.setting));
  pool.trials = [...others, trial].sort((a, b) => a.nodeHours - b.nodeHours);
  pool.advised = trial;
}
