import { fork } from "node:child_process";
import { Command, InvalidArgumentError, Option } from "commander";
import { MAX_SEED } from "../../lib/sandbox/random.ts";
import { failureReport, firings, summary } from "./report.ts";
import { runSeed, type SeedResult } from "./run.ts";
import { SOURCES, type Sources } from "./setup.ts";
import type { Assignment } from "./worker.ts";

const FULL = { seeds: 200, jobs: 500 };
/** One seed in this many is run twice. */
const REPEAT_EVERY = 40;

interface Options {
  seeds: number;
  first: number;
  jobs: number;
  workers: number;
  source: Sources;
  fleet?: true;
  seed?: number;
  trace?: string | true;
}

function wholeNumber(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MAX_SEED) return Number(text);
  throw new InvalidArgumentError(`Use a whole number from 1 to ${MAX_SEED}.`);
}

/** Gives a worker one seed after another, until none is left. */
function work(
  assignments: Iterator<Assignment, undefined>,
  onResult: (result: SeedResult) => void,
): Promise<void> {
  return new Promise((resolve, reject) => {
    // A larger young generation saves much collecting: most of what a pass allocates dies with it.
    const execArgv = [...process.execArgv, "--max-semi-space-size=64"];
    const worker = fork(new URL("worker.ts", import.meta.url), { execArgv });
    let current: Assignment | undefined;
    const next = (): void => {
      current = assignments.next().value;
      if (current) worker.send(current);
      else worker.disconnect();
    };
    worker.on("message", (result: SeedResult) => {
      onResult(result);
      next();
    });
    worker.on("exit", () =>
      current ? reject(new Error(`A worker died in seed ${current.seed}`)) : resolve(),
    );
    next();
  });
}

function* assign({ seeds, first, jobs, source, fleet }: Options): Generator<Assignment, undefined> {
  for (let index = 0; index < seeds; index++)
    yield {
      seed: first + index,
      jobs,
      variant: { sources: source, fleet },
      twice: index % REPEAT_EVERY === 0,
    };
}

const program = new Command("npm run soak --")
  .description("Runs the real handlers under seeded workloads and faults, and checks the design's rules")
  .option("--seeds <count>", "how many seeds to run", wholeNumber, FULL.seeds)
  .option("--first <seed>", "the first of them", wholeNumber, 1)
  .option("--jobs <count>", "jobs for each seed", wholeNumber, FULL.jobs)
  .option("--workers <count>", "how many seeds to run at once", wholeNumber, 2)
  .addOption(new Option("--source <source>", "of the pools' demand").choices(SOURCES).default("webhook"))
  .option("--fleet", "add a cap across pools, overflow, schedules and scaling on utilisation")
  .addOption(new Option("--seed <seed>", "run one seed").argParser(wholeNumber).conflicts(["seeds", "first"]))
  .option("--trace [text]", "print its faults and logs, and the writes and calls that mention the text")
  .parse();
const options = program.opts<Options>();
const { seed, jobs, trace } = options;
if (trace !== undefined && seed === undefined) program.error("error: --trace needs --seed");

const results: SeedResult[] = [];
function record(result: SeedResult): void {
  results.push(result);
  if (result.violations.length === 0) return;
  console.log(failureReport(result, jobs));
  process.exitCode = 1;
}

if (seed === undefined) {
  const assignments = assign(options);
  await Promise.all(Array.from({ length: options.workers }, () => work(assignments, record)));
} else {
  const tracing =
    trace === undefined ? undefined : { text: trace === true ? undefined : trace, print: console.log };
  record(await runSeed(seed, jobs, { sources: options.source, fleet: options.fleet }, tracing));
}
results.sort((a, b) => a.seed - b.seed);
console.log(summary(results));

const unfired = [...firings(results)].filter(([, count]) => count === 0).map(([kind]) => kind);
// A few seeds cannot be expected to draw every fault.
if (unfired.length > 0 && results.length >= FULL.seeds) {
  console.log(`Never fired: ${unfired.join(", ")}`);
  process.exitCode = 1;
}
