import { poolFinder } from "../../../lib/core/model/names.ts";
import { HOUR, type Millis, SECOND } from "../../../lib/core/util/time.ts";
import { replay } from "../../../lib/sandbox/scenario/traffic/replay.ts";
import { createWorld, DEPLOYMENT_ID, START } from "../../../lib/sandbox/world.ts";
import { synthesise, usage } from "../counts/bill.ts";
import { Meter } from "../counts/meter.ts";
import { apart, coldTime, leadingTo, midpoint, NODE_START, poolOf, readJobs } from "./traffic.ts";

// One replay through the real handlers, in a process of its own. It takes a `Trial` and prints a `Replayed`.

export interface Setting {
  lookAhead?: boolean;
  minRunners?: number;
  nodeKeep?: Millis;
}

export interface Trial {
  file: string;
  settings: Record<string, Setting>;
  /** `apart` has only the pools of `settings`, and `alone` only what leads up to the one pool there. */
  jobs: "all" | "apart" | "alone";
}

export interface Figures {
  jobs: number;
  wait: number;
  nodeHours: number;
}

export interface Replayed {
  pools: Record<string, { whole: Figures; secondHalf: Figures }>;
  unfinished: number;
  dollars: number;
  /** By route. */
  github: Record<string, number>;
}

const { file, settings, jobs: which }: Trial = JSON.parse(process.argv[2]);
const all = readJobs(file);
const jobs = {
  all: () => all,
  apart: () => apart(all).filter((job) => poolOf(job) in settings),
  alone: () => leadingTo(Object.keys(settings)[0], all),
}[which]();
const pools = [...new Set(jobs.map(poolOf))].map((name) => [name, settings[name] ?? {}] as const);

const world = createWorld({
  config: { pools: Object.fromEntries(pools.map(([name, { nodeKeep: _, ...pool }]) => [name, pool])) },
  world: { nodeStart: `${NODE_START / SECOND}s` },
});
for (const [name, { nodeKeep = 0 }] of pools) world.cluster.keepNodes(name, nodeKeep);
const meter = which === "all" ? new Meter(world) : undefined;
replay(world, { file, jobs, ignoredColumns: [] });
const began = process.cpuUsage();
await world.runFor(all.reduce((last, job) => Math.max(last, coldTime(job) + job.runs), 0) + HOUR);
const cpuSeconds = process.cpuUsage(began).user / 1e6;

function figures(pool: string, from: Millis): Figures {
  const owns = poolFinder(DEPLOYMENT_ID, [pool]);
  const waits = world.githubs.jobs
    .filter(({ runnerName, queuedAt }) => owns(runnerName ?? "") && queuedAt >= from)
    .map(({ queuedAt, startedAt }) => startedAt - queuedAt);
  const lives = world.clusters
    .nodesOf(pool)
    .map(({ launchedAt, removedAt = world.scheduler.now() }) =>
      Math.max(0, removedAt - Math.max(from, launchedAt)),
    );
  const sum = (times: Millis[]): Millis => times.reduce((total, time) => total + time, 0);
  return { jobs: waits.length, wait: sum(waits) / waits.length / SECOND, nodeHours: sum(lives) / HOUR };
}

const half = START + midpoint(all);
const replayed: Replayed = {
  pools: Object.fromEntries(
    pools.map(([name]) => [name, { whole: figures(name, START), secondHalf: figures(name, half) }]),
  ),
  unfinished: jobs.length - world.githubs.jobs.filter(({ status }) => status === "completed").length,
  dollars: meter ? usage({ meter, cpuSeconds }, synthesise(pools.length)).total : 0,
  github: Object.fromEntries(meter?.github ?? []),
};
console.log(JSON.stringify(replayed));
