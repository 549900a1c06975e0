import type { Config } from "../../config/schema.ts";
import { span } from "../../core/util/span.ts";
import { DAY, MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import { UserError } from "../../runtime/user-error.ts";
import { waitsByPool } from "../../sandbox/chart/queues.ts";
import { sum } from "../../sandbox/chart/series.ts";
import type { RecordedJob } from "../../sandbox/github/types.ts";
import { errorLines } from "../../sandbox/scenario/report.ts";
import type { Scenario } from "../../sandbox/scenario/scenario.ts";
import { simulate } from "../../sandbox/scenario/simulate.ts";
import { replayLines } from "../../sandbox/scenario/traffic/replay.ts";
import type { Traffic } from "../../sandbox/scenario/traffic/traffic.ts";
import type { World } from "../../sandbox/world.ts";
import type { Period } from "./busy-hours.ts";
import type { Setting, Trial } from "./search.ts";

const SEED = 1;
/** On top of a node's start: ample for a pod to start and its runner to come online. */
const RUNNER_START = MINUTE;
/** For idle runners to be retired, and their nodes to go. */
const WIND_DOWN = 5 * MINUTE;
const LONGEST = 32 * DAY;

export interface Question {
  config: Config;
  traffic: Traffic;
  /** When the traffic's time 0 was. Absent if all that is known is that it was a midnight, UTC. */
  start?: Millis;
  wait: Millis;
  nodeStart: Millis;
  nodeKeep: Millis;
  podsPerNode: number;
}

export interface Measured {
  trial: Trial;
  arrivals: Millis[];
  peak: number;
}

export interface Replay {
  /** Of the pools that were given a setting and had jobs. */
  pools: Map<string, Measured>;
  notes: string[];
}

/** Replays one traffic many times, always over the same period, so that node hours can be compared. */
export class Replayer {
  readonly period: Period;
  readonly #scenario: Scenario;
  readonly #wait: Millis;

  constructor({ config, traffic, start, wait, nodeStart, nodeKeep, podsPerNode }: Question) {
    const coldStart = nodeStart + RUNNER_START;
    const first = traffic.jobs.reduce((at, job) => (job.after ? at : Math.min(at, job.queued)), Infinity);
    // The first audit starts the spares within a minute, so that they are online when the first job comes.
    const skipped = first - coldStart - MINUTE;
    const length = lastEnd(traffic.jobs, coldStart) - skipped + WIND_DOWN + nodeKeep;
    if (length > LONGEST)
      throw new UserError(`The traffic lasts ${span(length)}. Give at most 30 days of it.`);
    const from = (start ?? Date.UTC(2027, 0, 4)) + skipped;
    this.period = { from, to: from + length, isDated: start !== undefined };
    this.#wait = wait;
    this.#scenario = {
      config,
      traffic: { ...traffic, jobs: earlierBy(skipped, traffic.jobs) },
      start: from,
      duration: `${length}ms`,
      world: { nodeStart: `${nodeStart}ms`, nodeKeep: `${nodeKeep}ms`, podsPerNode },
      events: [],
      expect: {},
    };
  }

  async replay(settings: ReadonlyMap<string, Setting>, watch?: (world: World) => void): Promise<Replay> {
    const { config } = this.#scenario;
    const pools = Object.entries(config.pools).map(([name, pool]) => [
      name,
      { ...pool, ...settings.get(name) },
    ]);
    const scenario = { ...this.#scenario, config: { ...config, pools: Object.fromEntries(pools) } };
    let world: World | undefined;
    const result = await simulate(scenario, SEED, (created) => {
      world = created;
      watch?.(created);
    });
    // The result's own waits leave out jobs that never started, which would flatter a pool that runs none.
    const waits = world && waitsByPool(world.githubs, world.pools);
    const measured = new Map<string, Measured>();
    for (const [name, setting] of settings) {
      const [jobs, pool] = [waits?.get(name), result.pools[name]];
      if (!jobs || !pool) continue;
      const wait = sum(jobs.map(({ from, to }) => Math.min(to, this.period.to) - from)) / jobs.length;
      const neverStarted = jobs.filter(({ to }) => to === Infinity).length;
      const trial = {
        setting,
        waitSeconds: Math.round(wait) / SECOND,
        neverStarted,
        nodeHours: Number((pool.nodeMinutes / 60).toFixed(3)),
        meets: wait <= this.#wait && neverStarted === 0,
      };
      measured.set(name, { trial, arrivals: jobs.map(({ from }) => from), peak: pool.peak });
    }
    const traffic = result.traffic ? replayLines(result.traffic) : [];
    return { pools: measured, notes: [...traffic, ...errorLines(result.errors)] };
  }
}

/** When the last job ends, if each waits this long. */
function lastEnd(jobs: readonly RecordedJob[], wait: Millis): Millis {
  const ends = new Map<RecordedJob | undefined, Millis>([[undefined, 0]]);
  for (const last of jobs) {
    const chain: RecordedJob[] = [];
    for (let job: RecordedJob | undefined = last; job && !ends.has(job); job = job.after) chain.push(job);
    for (const job of chain.reverse())
      ends.set(job, (ends.get(job.after) ?? 0) + job.queued + wait + job.runs);
  }
  return [...ends.values()].reduce((a, b) => Math.max(a, b));
}

function earlierBy(time: Millis, jobs: readonly RecordedJob[]): RecordedJob[] {
  // A clone keeps the links between jobs.
  const moved = structuredClone([...jobs]);
  for (const job of moved) if (!job.after) job.queued -= time;
  return moved;
}
