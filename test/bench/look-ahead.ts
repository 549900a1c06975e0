import { execFile } from "node:child_process";
import { availableParallelism } from "node:os";
import { basename } from "node:path";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { MINUTE, SECOND } from "../../lib/core/util/time.ts";
import { settingsThatHalve } from "./look-ahead/hindsight.ts";
import type { Figures, Replayed, Setting, Trial } from "./look-ahead/replay.ts";
import { COLD_WAIT, coldTime, poolOf, readJobs } from "./look-ahead/traffic.ts";
import { atMost, type BenchOptions, type Measure, type Suite } from "./measure.ts";

/** A file's mixed remainder, which is no one pool. */
const REST = "other";
/** Tried in turn beside `lookAhead`, until the wait is halved. */
const NODE_KEEPS = [0, 1, 2, 4, 8].map((minutes) => minutes * MINUTE);
const PARTS = { whole: "whole", secondHalf: "second half" } as const;
const REGISTRATION = /generate-jitconfig|^DELETE .*runners/;

type Part = keyof typeof PARTS;
type Point = { setting: Setting } & Record<Part, Figures>;
type Run = (settings: Trial["settings"], jobs: Trial["jobs"]) => Promise<Replayed>;

const limit = pLimit(availableParallelism());
const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const each = <T>(pools: string[], of: (pool: string) => T): Record<string, T> =>
  Object.fromEntries(pools.map((pool) => [pool, of(pool)]));

export const measure: Suite = async (options) =>
  (await Promise.all(options.traffic.map((file) => measureFile(file, options)))).flat();

async function measureFile(file: string, { progress }: BenchOptions): Promise<Measure[]> {
  const name = basename(file);
  const jobs = readJobs(file);
  const labels = [...new Set(jobs.map(poolOf))];
  const pools = labels.filter((label) => label !== REST);
  const run: Run = (settings, which) =>
    limit(async () => {
      const trial = JSON.stringify({ file, settings, jobs: which } satisfies Trial);
      const args = ["--max-semi-space-size=64", "--import", "tsx", "test/bench/look-ahead/replay.ts", trial];
      const { stdout } = await promisify(execFile)(process.execPath, args);
      progress(`Replayed ${trial}: ${stdout.trim()}`);
      return JSON.parse(stdout);
    });

  const canLearn = jobs.some(({ after }) => after);
  const [cold, on, fixed, ahead] = await Promise.all([
    run({}, "all"),
    run(
      each(labels, () => ({ lookAhead: true })),
      "all",
    ),
    canLearn && fixedCurves(pools, jobs, run),
    canLearn && Promise.all(pools.map((pool) => lookAheadCurve(pool, run))),
  ]);
  const measures = byItself(name, pools, cold, on, canLearn);
  if (!fixed || !ahead) return measures;

  for (const [part, words] of Object.entries(PARTS) as [Part, string][]) {
    const ratios = pools.map((pool, index) => {
      const base = cold.pools[pool][part];
      const extra = ({ nodeHours }: Figures): number => nodeHours - base.nodeHours;
      for (const { setting, [part]: figures } of [...fixed[index], ...ahead[index]]) {
        const point = `${pool}, ${inWords(setting)}, ${words}`;
        measures.push(
          atMost(`Mean wait, ${point}`, figures.wait, "s"),
          atMost(`Node time over cold, ${point}`, extra(figures), "hours"),
        );
      }
      // The fixed settings are given the line between two replays. Look-ahead must have halved the wait in one.
      const [a, b, alone] = fixed[index].map((point) => point[part]);
      const between = extra(a) + ((extra(b) - extra(a)) * (a.wait - base.wait / 2)) / (a.wait - b.wait);
      const halving = (points: Figures[]): number[] =>
        points.filter(({ wait }) => wait <= base.wait / 2).map(extra);
      const best = Math.min(between, ...halving([alone]));
      const ours = Math.min(...halving(ahead[index].map((point) => point[part])));
      measures.push(
        atMost(`Node time of cold, ${pool}, ${words}`, base.nodeHours, "hours"),
        atMost(`Node time that halves the wait, ${pool}, best fixed settings, ${words}`, best, "hours"),
        atMost(`Node time that halves the wait, ${pool}, lookAhead, ${words}`, ours, "hours"),
      );
      return ours / best;
    });
    const mean = Math.exp(sum(ratios.map(Math.log)) / ratios.length);
    measures.push(
      atMost(`Geometric mean of lookAhead over the best fixed, ${name}, ${words}`, mean, "times", 0.5),
    );
  }
  return measures;
}

/** Every pool with `lookAhead` and no other setting, against every pool cold. */
function byItself(name: string, pools: string[], cold: Replayed, on: Replayed, canLearn: boolean): Measure[] {
  const change = (of: (replayed: Replayed) => number): number => 100 * (of(on) / of(cold) - 1);
  const total = (part: Part, of: (figures: Figures) => number): number =>
    change((replayed) => sum(pools.map((pool) => of(replayed.pools[pool][part]))));
  const requests = ({ github }: Replayed, registrations: boolean): number =>
    sum(
      Object.entries(github).map(([route, count]) =>
        REGISTRATION.test(route) === registrations ? count : 0,
      ),
    );
  const jobs = sum(Object.values(on.pools).map(({ whole }) => whole.jobs));
  return [
    ...(Object.entries(PARTS) as [Part, string][]).flatMap(([part, words]) => [
      atMost(
        `Change in mean wait, ${name}, ${words}`,
        total(part, (f) => f.wait * f.jobs),
        "%",
        canLearn ? -30 : 1,
      ),
      atMost(
        `Change in node time, ${name}, ${words}`,
        total(part, (f) => f.nodeHours),
        "%",
        canLearn ? 15 : 1,
      ),
    ]),
    atMost(`More registrations and removals, ${name}`, requests(on, true) - requests(cold, true), "requests"),
    atMost(
      `More of all other GitHub requests, ${name}`,
      requests(on, false) - requests(cold, false),
      "requests",
      0,
    ),
    atMost(
      `Added cost of 100,000 jobs, ${name}`,
      (100_000 * (on.dollars - cold.dollars)) / jobs,
      "dollars",
      1,
    ),
    atMost(`Jobs stuck with lookAhead, ${name}`, on.unfinished, "jobs", 0),
  ];
}

/** For each pool: a little less and a little more than the best fixed settings, and the best `minRunners` alone. */
async function fixedCurves(pools: string[], jobs: ReturnType<typeof readJobs>, run: Run): Promise<Point[][]> {
  const candidates = each(pools, (pool) => {
    const arrivals = jobs
      .filter((job) => poolOf(job) === pool)
      .map((job) => ({ at: coldTime(job), runs: job.runs }));
    const halving = settingsThatHalve(arrivals.sort((a, b) => a.at - b.at));
    const best = halving.find(({ nodeKeep }) => nodeKeep > 0) ?? halving[0];
    const kept = (times: number): Setting => ({
      ...best,
      nodeKeep: Math.round((best.nodeKeep * times) / SECOND) * SECOND,
    });
    return [kept(0.75), kept(1.25), halving.find(({ nodeKeep }) => nodeKeep === 0) ?? best];
  });
  const replays = await Promise.all(
    [0, 1, 2].map((turn) =>
      run(
        each(pools, (pool) => candidates[pool][turn]),
        "apart",
      ),
    ),
  );
  return pools.map((pool) =>
    replays.map((replayed, turn) => ({ setting: candidates[pool][turn], ...replayed.pools[pool] })),
  );
}

async function lookAheadCurve(pool: string, run: Run): Promise<Point[]> {
  const points: Point[] = [];
  for (const nodeKeep of NODE_KEEPS) {
    const setting = { lookAhead: true, nodeKeep };
    const { whole, secondHalf } = (await run({ [pool]: setting }, "alone")).pools[pool];
    points.push({ setting, whole, secondHalf });
    if (Math.max(whole.wait, secondHalf.wait) <= COLD_WAIT / 2 / SECOND) break;
  }
  return points;
}

function inWords({ lookAhead, minRunners = 0, nodeKeep = 0 }: Setting): string {
  return `${lookAhead ? "lookAhead" : `minRunners ${minRunners}`}, nodeKeep ${nodeKeep / SECOND}s`;
}
