import { html, type Markup } from "../../core/util/markup.ts";
import { span } from "../../core/util/span.ts";
import { SECOND } from "../../core/util/time.ts";
import type { PoolResult } from "../result.ts";
import { count, errorLines, expectationLines, missInWords } from "../scenario/report.ts";
import type { Scenario } from "../scenario/scenario.ts";
import type { Simulation } from "../scenario/simulate.ts";
import { htmlDocument } from "./document.ts";
import { timeAxis } from "./plots.ts";
import { isUnfilled, lengthOf, poolChart, queuePlot } from "./pool-chart.ts";
import type { PoolRecording, Recording } from "./recorder.ts";
import { figure } from "./scales.ts";
import { sum } from "./series.ts";

/** Past this many pools the rest are folded, and those in trouble come first. */
const OPEN_POOLS = 4;

export interface Page {
  title: string;
  seed: number;
  scenario: Scenario;
  simulation: Simulation;
  recording: Recording;
}

type PoolStory = { pool: PoolRecording; result: PoolResult };

export function renderPage({ title, seed, scenario, simulation, recording }: Page): string {
  const { frame, unmatched } = recording;
  const stories = recording.pools.flatMap((pool) => {
    const result = simulation.pools[pool.name];
    return result ? { pool, result } : [];
  });
  if (stories.length > OPEN_POOLS) stories.sort(worstFirst);
  const column = frame.duration / frame.columns;
  const body = html`<header><div><h1>${title}</h1>
    <p>${scenario.duration} of Rollcall on a simulated GitHub and cluster · seed ${String(seed)}</p></div>
    ${verdict(scenario, simulation)}</header>
    ${problems(simulation)}
    ${headlines(simulation, recording)}
    ${
      !unmatched
        ? ""
        : html`<details open><summary><h2>Jobs that match no pool</h2></summary>
      <div class="chart">${queuePlot(frame, unmatched)}${timeAxis(frame)}</div></details>`
    }
    ${stories.map(
      ({ pool, result }, index) =>
        html`<details${index < OPEN_POOLS ? " open" : ""}><summary><h2>${pool.name}</h2> <span>${poolSummary({ pool, result })}</span></summary>
        ${poolChart(frame, pool, result)}</details>`,
    )}
    <footer>Each step is ${column < SECOND ? `${figure(column)} ms` : span(column)}: the longest queue in it, and the mean number of runners and nodes.
    Faults and pauses are Rollcall's own judgement; the rest is read from the simulated GitHub and cluster.</footer>`;
  return htmlDocument(`${title} · Rollcall simulation`, body);
}

function worstFirst(one: PoolStory, other: PoolStory): number {
  const [a, b] = [one.result, other.result];
  return (
    b.pausedSeconds - a.pausedSeconds ||
    b.faults - a.faults ||
    Number(isUnfilled(other.pool)) - Number(isUnfilled(one.pool)) ||
    b.secondsBelowMin - a.secondsBelowMin ||
    b.launched - a.launched
  );
}

function verdict({ expect }: Scenario, { missed }: Simulation): Markup {
  const total = Object.keys(expect).length;
  const [words = ""] = expectationLines(total, missed);
  const kind = missed.length > 0 ? "missed" : "met";
  return html`<p class="verdict ${total > 0 ? kind : ""}">${words}</p>`;
}

function problems({ missed, errors }: Simulation): Markup {
  const lines = [...missed.map((miss) => `Missed ${missInWords(miss)}`), ...errorLines(errors)];
  if (lines.length === 0) return html``;
  return html`<ul class="problems">${lines.map((line) => html`<li>${line}</li>`)}</ul>`;
}

function headlines(
  { jobs, pools, killedBusy, leaked, foreignTouched, startedAfterWarning }: Simulation,
  recording: Recording,
): Markup {
  const total = (name: "interruptions" | "faults" | "reclaims") =>
    sum(Object.values(pools).map((pool) => pool[name]));
  const rest = (["failed", "cancelled", "unfinished"] as const).flatMap((how) =>
    jobs[how] > 0 ? `${figure(jobs[how])} ${how}` : [],
  );
  const hit = sum(recording.pools.map(({ interruptions }) => sum(interruptions)));
  const paused = Object.values(pools).filter(({ pausedSeconds }) => pausedSeconds > 0).length;
  const tiles: [name: string, value: string, note: string][] = [
    [
      "Jobs succeeded",
      `${figure(jobs.succeeded)} of ${figure(jobs.queued)}`,
      rest.join(", ") || "none failed",
    ],
    [
      "Jobs lost",
      figure(jobs.lost),
      `${count(total("reclaims"), "spot reclaim")}; ${figure(startedAfterWarning)} started on a warned node`,
    ],
    ["Median wait", span(jobs.waitP50 * SECOND), `${span(jobs.waitMax * SECOND)} at most`],
    [
      "Runners interrupted",
      figure(total("interruptions")),
      `of ${figure(hit)} hit; ${count(jobs.reruns, "re-run")}`,
    ],
    ["Faults", figure(total("faults")), paused > 0 ? `a pause in ${count(paused, "pool")}` : "no pause"],
    [
      "Busy runners killed",
      figure(killedBusy),
      `${leaked} leaked, ${count(foreignTouched, "foreign write")}`,
    ],
  ];
  return html`<dl>${tiles.map(([name, value, note]) => html`<div><dt>${name}</dt><dd>${value}<small>${note}</small></dd></div>`)}</dl>`;
}

function poolSummary({ pool, result }: PoolStory): string {
  return [
    `${figure(result.launched)} launched`,
    `${figure(result.peak)} at the peak`,
    `${figure(Math.max(...pool.queued.peak))} queued at most`,
    `${figure(Math.round(result.nodeMinutes))} node minutes`,
    result.interruptions > 0 && `${figure(result.interruptions)} interrupted`,
    result.faults > 0 && count(result.faults, "fault"),
    result.secondsBelowMin > 0 && `below minimum for ${lengthOf(result.secondsBelowMin)}`,
    isUnfilled(pool) && "minimum not reached",
    result.pausedSeconds > 0 && `paused for ${lengthOf(result.pausedSeconds)}`,
    result.paused && "still paused",
  ]
    .filter(Boolean)
    .join(" · ");
}
