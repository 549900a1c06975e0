import { existsSync } from "node:fs";
import { basename } from "node:path";
import { iso, type Millis } from "../../core/util/time.ts";
import { UserError } from "../../runtime/user-error.ts";
import { TRAFFIC_LIMITS } from "../../sandbox/scenario/limits.ts";
import { reportProgress } from "../../sandbox/scenario/progress.ts";
import { parseTraffic } from "../../sandbox/scenario/traffic/traffic.ts";
import { type BackendOptions, CONFIG_FILE, connect } from "../backend/connect.ts";
import { readConfig } from "../io/config-input.ts";
import { inputName, readInput } from "../io/input.ts";
import { overwriteLine, progress, show } from "../io/output.ts";
import { writable, writePage } from "../io/page-file.ts";
import { printable } from "../io/terminal.ts";
import { printableYaml } from "../io/yaml.ts";
import { historyAsTraffic } from "../report/jobs.ts";
import type { Since } from "../report/since.ts";
import { instantOf } from "../report/since.ts";
import { advise } from "./advise.ts";
import { renderPage } from "./page.ts";
import { poolPerLabel } from "./pools.ts";
import type { Question } from "./replay.ts";
import { assumptions, reportLines } from "./words.ts";

export interface AdviseOptions
  extends BackendOptions,
    Pick<Question, "start" | "wait" | "nodeStart" | "nodeKeep" | "podsPerNode"> {
  traffic?: string;
  since: Since;
  config?: string;
  html?: string;
}

export async function run(options: AdviseOptions): Promise<number> {
  const { html, config: configFile = existsSync(CONFIG_FILE) ? CONFIG_FILE : undefined } = options;
  const config = configFile === undefined ? undefined : await readConfig(configFile);
  const { csv, name, start } = await readTraffic(options);
  const traffic = parseTraffic(csv, name);
  if (traffic.jobs.length === 0) throw new UserError(`There are no jobs in ${name}, so nothing to replay.`);
  const given = config ? { config, traffic, labels: undefined } : poolPerLabel(traffic);
  if (html !== undefined) writable(html, { "the traffic": options.traffic, "the configuration": configFile });

  const question = { ...options, ...given, start };
  const advice = await advise(question, ({ number, searching, world, length }) => {
    overwriteLine("");
    progress(`Replay ${number}: ${searching.length > 0 ? `trying ${searching.join(", ")}` : "confirming"}`);
    reportProgress(world.scheduler, length, overwriteLine);
  }).finally(() => overwriteLine(""));

  const pools = advice.pools.map(({ name, advised }) => [
    name,
    { ...given.labels?.[name], ...advised.setting },
  ]);
  const source =
    configFile === undefined
      ? "There is no configuration, so each label has a pool."
      : `The pools and their other keys are those of ${inputName(configFile)}.`;
  const report = {
    ...advice,
    assumed: [source, ...assumptions(question)],
    yaml: printableYaml({ pools: Object.fromEntries(pools) }),
  };
  show(report, options, reportLines);
  if (html !== undefined) {
    writePage(html, renderPage(printable(basename(name)), report));
    progress(`The charts are in ${html}.`);
  }
  return advice.pools.every(({ advised }) => advised.meets) ? 0 : 1;
}

async function readTraffic(options: AdviseOptions): Promise<{ csv: string; name: string; start?: Millis }> {
  const { traffic, start } = options;
  if (traffic !== undefined)
    return { csv: await readInput(traffic, TRAFFIC_LIMITS.fileBytes), name: inputName(traffic), start };
  if (start !== undefined) throw new UserError("--start goes with --traffic. For the history, use --since.");
  const backend = await connect(options);
  const since = instantOf(options.since, backend.clock.now());
  progress("Reading the history");
  return { ...(await historyAsTraffic(backend, since)), name: `the history since ${iso(since)}` };
}
