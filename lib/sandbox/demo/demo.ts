import { toMillis } from "../../config/millis.ts";
import type { Store } from "../../runtime/store.ts";
import { startDynalite } from "../aws/dynalite.ts";
import type { EventInput } from "../scenario/event-schema.ts";
import { resultLines } from "../scenario/report.ts";
import { createWorld } from "../world.ts";
import { narrate } from "./narrator.ts";
import { verdicts } from "./verdicts.ts";

const POOL = "linux";
const MIN_RUNNERS = 3;
const MAX_RUNNERS = 10;
const DURATION = "30m";

export const DEMO_EVENTS: readonly EventInput[] = [
  { at: "90s", jobs: { count: 6, labels: [POOL], runs: "90s" } },
  { at: "6m", every: "2m", until: "8m", interrupt: { pool: POOL, how: "spot", count: 3 } },
  // On the warned nodes, these would not end in time.
  { at: "8m10s", jobs: { count: 2, labels: [POOL], runs: "2m" } },
  { at: "11m", for: "6m", break: { pool: POOL, how: "crash" } },
  { at: "11m", jobs: { count: 5, labels: [POOL], runs: "1m" } },
  { at: "24m", jobs: { count: 4, labels: [POOL], runs: "1m" } },
];

export interface DemoOptions {
  print(line: string): void;
  /** Virtual milliseconds per real one. Default: as fast as possible. */
  speed?: number;
  events?: readonly EventInput[];
}

/** Resolves with whether every check held. */
export async function runDemo(options: DemoOptions): Promise<boolean> {
  const dynalite = await startDynalite();
  try {
    options.print("Rollcall's real handlers on an embedded DynamoDB, with GitHub and the cluster simulated.");
    return await playDemo(dynalite.store, options);
  } finally {
    await dynalite.stop();
  }
}

export async function playDemo(
  store: Store,
  { print, speed, events = DEMO_EVENTS }: DemoOptions,
): Promise<boolean> {
  const config = { pools: { [POOL]: { minRunners: MIN_RUNNERS, maxRunners: MAX_RUNNERS } } };
  const world = createWorld({ config, store, speed });
  print(
    `Pool ${POOL} keeps ${MIN_RUNNERS} idle runners and may grow to ${MAX_RUNNERS}. The clock runs fast.`,
  );
  print("");
  narrate(world, POOL, print);
  world.schedule(events);
  await world.runFor(toMillis(DURATION));

  const checks = verdicts(world, POOL, MIN_RUNNERS);
  const checkLines = checks.map(({ held, claim }) => `${held ? "ok    " : "FAILED"} ${claim}`);
  for (const line of ["", ...resultLines(world.result()), "", ...checkLines]) print(line);
  return checks.every(({ held }) => held);
}
