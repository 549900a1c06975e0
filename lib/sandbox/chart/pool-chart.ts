import { html, type Markup } from "../../core/util/markup.ts";
import { span } from "../../core/util/span.ts";
import { SECOND } from "../../core/util/time.ts";
import type { PoolResult } from "../result.ts";
import { band, marks, plot, timeAxis } from "./plots.ts";
import type { PoolRecording } from "./recorder.ts";
import { figure } from "./scales.ts";
import type { Frame, Series } from "./series.ts";

/** A pool's plots and lanes, on one time axis. */
export function poolChart(frame: Frame, pool: PoolRecording, result: PoolResult): Markup {
  return html`<div class="chart">
    ${queuePlot(frame, pool.queued)}
    ${runnerPlot(frame, pool, result)}
    ${nodePlot(frame, pool)}
    ${minimumBand(frame, pool, result)}
    ${marks(frame, "Interruptions", "hit", pool.interruptions)}
    ${[...pool.conditions].map(([name, { peak }]) => band(frame, name, "", "condition", peak))}
    ${marks(frame, "Faults", "fault", pool.faults)}
    ${band(frame, "Paused", lengthOf(result.pausedSeconds), "paused", pool.paused.peak)}
    ${timeAxis(frame)}
  </div>`;
}

export function queuePlot(frame: Frame, { peak }: Series): Markup {
  const most = `${figure(Math.max(...peak))} at most`;
  return plot(
    frame,
    html`<strong>Queued jobs</strong><small>${most}</small>`,
    `Queued jobs over time: ${most}`,
    [{ kind: "queued", values: peak }],
  );
}

/** Online runners are at the bottom, so that they are read against the minimum. */
function runnerPlot(
  frame: Frame,
  { busy, idle, starting, minimum }: PoolRecording,
  { peak }: PoolResult,
): Markup {
  const online = stacked(busy.mean, idle.mean);
  return plot(
    frame,
    html`<strong>Runners</strong>${keys("starting", "idle", "busy", "minimum")}`,
    `Runners over time: ${figure(peak)} at the peak`,
    [
      { kind: "starting", values: stacked(online, starting.mean) },
      { kind: "idle", values: online },
      { kind: "busy", values: busy.mean },
      { kind: "halo", values: minimum.peak, line: true },
      { kind: "minimum", values: minimum.peak, line: true },
    ],
  );
}

function nodePlot(frame: Frame, { nodes: { ready, warned, launching } }: PoolRecording): Markup {
  const joined = stacked(ready.mean, warned.mean);
  return plot(frame, html`<strong>Nodes</strong>${keys("launching", "warned", "ready")}`, "Nodes over time", [
    { kind: "launching", values: stacked(joined, launching.mean) },
    { kind: "warned", values: joined },
    { kind: "ready", values: ready.mean },
  ]);
}

function keys(...kinds: string[]): Markup[] {
  return kinds.map((kind) => html`<small><i class="${kind}"></i>${kind}</small>`);
}

/** The result counts no shortfall while a pool first fills, which must not hide one that never does. */
function minimumBand(frame: Frame, pool: PoolRecording, { secondsBelowMin }: PoolResult): Markup {
  const { belowMinimum, filling } = pool;
  return isUnfilled(pool)
    ? band(frame, "Below minimum", "not reached", "short", stacked(belowMinimum.peak, filling.peak))
    : band(frame, "Below minimum", lengthOf(secondsBelowMin), "short", belowMinimum.peak);
}

export function isUnfilled({ filling }: PoolRecording): boolean {
  return filling.peak.at(-1) === 1;
}

function stacked(below: readonly number[], above: readonly number[]): number[] {
  return below.map((value, column) => value + (above[column] ?? 0));
}

export function lengthOf(seconds: number): string {
  if (seconds === 0) return "never";
  return seconds < 1 ? "under 1s" : span(seconds * SECOND);
}
