import { closeSync, openSync, statSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { toMillis } from "../../config/millis.ts";
import { iso } from "../../core/util/time.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { UserError } from "../../runtime/user-error.ts";
import { renderPage } from "../../sandbox/chart/page.ts";
import { Recorder } from "../../sandbox/chart/recorder.ts";
import { reportProgress } from "../../sandbox/scenario/progress.ts";
import { expectationLines, resultLines } from "../../sandbox/scenario/report.ts";
import { parseScenario } from "../../sandbox/scenario/scenario.ts";
import { simulate } from "../../sandbox/scenario/simulate.ts";
import { replayLines } from "../../sandbox/scenario/traffic/replay.ts";
import { inputName, readInput } from "../io/input.ts";
import { progress, show } from "../io/output.ts";
import { printable } from "../io/terminal.ts";

const CLEAR_LINE = "\r\u001b[K";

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
    writing(page.path, () => writeFileSync(page.path, text));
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

function overwriteLine(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`${CLEAR_LINE}${text}`);
}

/** Tried before the run, which may take minutes. */
function writable(path: string, inputs: Record<string, string | undefined>): string {
  writing(path, () => closeSync(openSync(path, "a")));
  const page = statSync(path);
  for (const [what, file] of Object.entries(inputs)) {
    const input = file === undefined ? undefined : statSync(file, { throwIfNoEntry: false });
    if (page.ino === input?.ino && page.dev === input.dev)
      throw new UserError(`${path} is ${what}. Give --html another file.`);
  }
  return path;
}

function writing(path: string, write: () => void): void {
  try {
    write();
  } catch (error) {
    throw new UserError(
      `Cannot write the page to ${path} (${messageOf(error)}). Give --html a file in a folder that you can write to.`,
      { cause: error },
    );
  }
}
