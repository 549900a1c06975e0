import { readFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { HOUR, MINUTE, type Millis } from "../../lib/core/util/time.ts";
import type { RecordedJob } from "../../lib/sandbox/github/types.ts";
import { parseScenario } from "../../lib/sandbox/scenario/scenario.ts";
import { type Simulation, simulate } from "../../lib/sandbox/scenario/simulate.ts";
import { parseTraffic } from "../../lib/sandbox/scenario/traffic/traffic.ts";
import { atMost, type Measure, type Suite } from "./measure.ts";

const RECLAIMS = ["spot", "spot-karpenter", "spot-undrained"];
const MINUTES_BETWEEN = 15;
const POOL = { minRunners: 4, rerunInterrupted: true };
const WORLD = { nodeStart: "60s", podsPerNode: 4 };
/** For the waits, the re-runs and the jobs that follow those. */
const OVERTIME = 12 * HOUR;

/** Replays each file while every pool loses a spot node each quarter of an hour. */
export const measure: Suite = async ({ traffic, progress }) => {
  const measures: Measure[] = [];
  for (const file of traffic) {
    for (const source of ["webhook", "scale-set"]) {
      const name = `${basename(file)} by ${source}`;
      progress(`Replaying ${name}`);
      measures.push(...figures(name, await simulate(parseScenario(scenario(file, source), name), 1)));
    }
  }
  return measures;
};

function scenario(file: string, source: string): string {
  const { jobs } = parseTraffic(readFileSync(file, "utf8"), file);
  const labels = [...new Set(jobs.flatMap((job) => job.labels))];
  const minutes = Math.ceil(jobs.reduce((last, job) => Math.max(last, endOf(job)), 0) / MINUTE);
  const events = labels.flatMap((pool) =>
    RECLAIMS.map((how, turn) => ({
      at: `${(turn + 1) * MINUTES_BETWEEN}m`,
      every: `${RECLAIMS.length * MINUTES_BETWEEN}m`,
      until: `${Math.max(minutes, RECLAIMS.length * MINUTES_BETWEEN)}m`,
      interrupt: { pool, how },
    })),
  );
  return JSON.stringify({
    config: { pools: Object.fromEntries(labels.map((label) => [label, { ...POOL, source }])) },
    world: WORLD,
    traffic: resolve(file),
    duration: `${minutes + OVERTIME / MINUTE}m`,
    events,
  });
}

/** If no job waited. */
function endOf({ after, queued, runs }: RecordedJob): Millis {
  return (after ? endOf(after) : 0) + queued + runs;
}

function figures(name: string, { jobs, pools, leaked, startedAfterWarning }: Simulation): Measure[] {
  const total = (figure: "reclaims" | "faults"): number =>
    Object.values(pools).reduce((sum, pool) => sum + pool[figure], 0);
  return [
    atMost(`Jobs queued, ${name}`, jobs.queued, "jobs"),
    atMost(`Reclaims, ${name}`, total("reclaims"), "nodes"),
    atMost(`Jobs lost per 100 reclaims, ${name}`, (100 * jobs.lost) / total("reclaims"), "jobs"),
    atMost(`Jobs started over 5 s after their node's warning, ${name}`, startedAfterWarning, "jobs", 0),
    atMost(`Jobs stuck, ${name}`, jobs.unfinished, "jobs", 0),
    atMost(`Faults, ${name}`, total("faults"), "runners", 0),
    atMost(`Leaks, ${name}`, leaked, "objects", 0),
    atMost(`Mean wait, ${name}`, jobs.waitMean, "s"),
  ];
}
