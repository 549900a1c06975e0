import { withDeferred } from "./live/site.ts";
import { atMost, type BenchOptions, type Measure, type Suite } from "./measure.ts";
import { type Source, startStage } from "./memory/stage.ts";
import { fill, replaceListener, turnOver } from "./memory/workload.ts";

const FULL = { runners: 2000, rounds: 2 };
const QUICK = { runners: 40, rounds: 0 };
/** As Lambda counts it. */
const MEGABYTE = 1024 * 1024;
/** The audit's is all that it has. */
const TARGETS = [
  ["reconciler", 256],
  ["listener", 192],
  ["audit", 512],
] as const;

/** By webhook a pass also reads a row for each job. By scale set the listener also takes in each job's messages. */
export const measure: Suite = async (options) => [
  ...(await peaks("webhook", options)),
  ...(options.quick ? [] : await peaks("scale-set", options)),
];

function peaks(source: Source, { quick, progress }: BenchOptions): Promise<Measure[]> {
  const { runners, rounds } = quick ? QUICK : FULL;
  const pool = `${runners.toLocaleString("en-US")} runners by ${source.replace("-", " ")}`;
  return withDeferred(async (defer) => {
    const stage = await startStage(defer, source);
    const peak = (name: (typeof TARGETS)[number][0]): number => stage.rollcall.peakRss(name) / MEGABYTE;
    const done = (step: string): void =>
      progress(`${step}: ${TARGETS.map(([name]) => `${name} ${Math.round(peak(name))} MB`).join(", ")}`);

    await fill(stage, runners);
    done(`${pool} are busy`);
    await replaceListener(stage, runners);
    done("A new listener has listed them");
    for (let round = 1; round <= rounds; round++) {
      await turnOver(stage, runners);
      await stage.rollcall.tick();
      done(`Drains and an audit, ${round} of ${rounds}`);
    }

    const { Pod, Node } = stage.sent;
    const kilobytes = ({ listed, listedBytes }: typeof Pod): string =>
      (listedBytes / listed / 1000).toFixed(1);
    progress(`A pod was ${kilobytes(Pod)} kB and a node ${kilobytes(Node)} kB`);
    return TARGETS.map(([name, target]) =>
      atMost(`Peak memory at ${pool}, ${name}`, peak(name), "MB", quick ? undefined : target),
    );
  });
}
