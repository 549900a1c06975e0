import { basename } from "node:path";
import { toMillis } from "../../config/millis.ts";
import { iso } from "../../core/util/time.ts";
import { renderPage } from "../../sandbox/chart/page.ts";
import { Recorder } from "../../sandbox/chart/recorder.ts";
import { reportProgress } from "../../sandbox/scenario/progress.ts";
import { expectationLines, resultLines } from "../../sandbox/scenario/report.ts";
import { parseScenario } from "../../sandbox/scenario/scenario.ts";
import { simulate } from "../../sandbox/scenario/simulate.ts";
import { replayLines } from "../../sandbox/scenario/traffic/replay.ts";
import { inputName, readInput } from "../io/input.ts";
import { overwriteLine, progress, show } from "../io/output.ts";
import { writable, writePage } from "../io/page-file.ts";
import { printable } from "../io/terminal.ts";

export interface SimulateOptions {
  json?: boolean;
  html?: string;
  seed: number;
}

export async function run(file: string, { json, html, seed }: SimulateOptions): Promise<number> {
  const scenario = parseScenario(await readInput(file), inputName(file));
  const inputs = { "the scenario itself": file, "the traffic": scenario.traffic?.file };
  const page =
    html === undefined ? undefined : { path: writable(html, inputs), recorder: new Recorder(scenario) };
  const simulation = await simulate(scenario, seed, (world) => {
    page?.recorder.watch(world);
    reportProgress(world.scheduler, toMillis(scenario.duration), overwriteLine);
  }).finally(() => overwriteLine(""));

  if (page) {
    const title = printable(basename(inputName(file)));
    const text = renderPage({ title, seed, scenario, simulation, recording: page.recorder.finish() });
    writePage(page.path, text);
  }
  const from = scenario.start === undefined ? "" : ` from ${iso(scenario.start)}`;
  show(simulation, { json }, () =>
    [
      `Simulated ${scenario.duration}${from} with seed ${seed}.`,
      ...(simulation.traffic ? replayLines(simulation.traffic) : []),
      ...resultLines(simulation),
      ...expectationLines(Object.keys(scenario.expect).length, simulation.missed),
    ].map(printable),
  );
  if (page) progress(`The charts are in ${page.path}.`);
  return simulation.missed.length === 0 ? 0 : 1;
}
