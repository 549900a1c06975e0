import { span } from "../../core/util/span.ts";
import { count } from "../../core/util/text.ts";
import { HOUR, iso, SECOND } from "../../core/util/time.ts";
import { table } from "../io/output.ts";
import { printable } from "../io/terminal.ts";
import type { Advice, PoolAdvice } from "./advise.ts";
import type { Question } from "./replay.ts";
import type { Setting, Trial } from "./search.ts";

/** What the command prints, in any form. */
export interface Report extends Advice {
  assumed: string[];
  /** To merge into `rollcall.yaml`. */
  yaml: string;
}

export const HEAD = ["SETTING", "MEAN WAIT", "NODE HOURS", ""] as const;

export function assumptions({ start, nodeStart, nodeKeep, podsPerNode }: Question): string[] {
  return [
    `A node starts in ${span(nodeStart)}, holds ${count(podsPerNode, "runner")} of one pool, and stays ${span(nodeKeep)} once empty.`,
    "A runner is online 15s after it has a node. No node is interrupted.",
    start === undefined
      ? "Time 0 is a midnight, UTC, of an unknown weekday. --start says when it was."
      : `Time 0 is ${iso(start)}.`,
  ];
}

export function headline({ replays, hours }: Advice): string {
  return `This is a simulation: ${count(replays, "replay")} of ${span(hours * HOUR)} on a simulated GitHub and cluster.`;
}

export function remarks({ assumed, notes, withoutJobs }: Report): string[] {
  const unused = withoutJobs.length > 0 ? [`No jobs, and so no advice, for ${withoutJobs.join(", ")}.`] : [];
  return [...assumed, ...notes, ...unused];
}

function settingInWords({ minRunners, schedules, lookAhead }: Setting): string {
  const scheduled = schedules.flatMap(({ minRunners }) => (minRunners ? `${minRunners} in busy hours` : []));
  return [`minRunners ${minRunners}`, ...scheduled, ...(lookAhead ? ["lookAhead"] : [])].join(", ");
}

export function verdict({ advised }: PoolAdvice, { waitSeconds }: Advice): string {
  const wait = span(waitSeconds * SECOND);
  const outcome = `${settingInWords(advised.setting)}: ${advised.waitSeconds.toFixed(1)}s for ${advised.nodeHours.toFixed(2)} node hours.`;
  return advised.meets
    ? `The cheapest setting found for a mean wait of ${wait} is ${outcome}`
    : `No setting that was tried meets a mean wait of ${wait}. The nearest is ${outcome}`;
}

/** The cells under `HEAD`. */
export function rowOf(trial: Trial, { advised }: PoolAdvice): string[] {
  const marks = [
    trial === advised ? (trial.meets ? "advised" : "nearest") : trial.meets && "meets",
    trial.neverStarted > 0 && `${count(trial.neverStarted, "job")} never started`,
  ];
  return [
    settingInWords(trial.setting),
    `${trial.waitSeconds.toFixed(1)}s`.padStart(HEAD[1].length),
    trial.nodeHours.toFixed(2).padStart(HEAD[2].length),
    marks.filter(Boolean).join(", "),
  ];
}

export function reportLines(report: Report): string[] {
  const poolLines = (pool: PoolAdvice) => [
    "",
    `${pool.name}: ${count(pool.jobs, "job")}`,
    ...table(
      [...HEAD],
      pool.trials.map((trial) => rowOf(trial, pool)),
    ),
    verdict(pool, report),
  ];
  return [
    headline(report),
    ...remarks(report).map(printable),
    ...report.pools.flatMap(poolLines),
    "",
    "# Merge into rollcall.yaml",
    report.yaml.trimEnd(),
  ];
}
