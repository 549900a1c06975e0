import { dig } from "../../../config/values.ts";
import { AUTOSCALER, type CompleteSet } from "../arc-set.ts";
import { inside, itemsOf, type Located, textAt } from "../documents.ts";
import type { Report } from "../report.ts";
import { list, type Mapping, withoutBlanks } from "../tree.ts";
import { CREDENTIALS_ELSEWHERE, count, maximum } from "./fields.ts";

const DELAY = "scaleDownDelaySecondsAfterScaleOut";
const TUNING = [
  "scaleUpThreshold",
  "scaleDownThreshold",
  "scaleUpFactor",
  "scaleDownFactor",
  "scaleUpAdjustment",
  "scaleDownAdjustment",
];
const FOLLOWS_JOBS = "A pool always follows its queued jobs.";
const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;
const SHORTEST_MONTH = 28;

/** By frequency: the shortest time between two starts, and cron's day, month and weekday for a date. */
const RECURRENCES = new Map<string, { period: number; days: (date: Date) => string | undefined }>([
  ["Daily", { period: DAY, days: () => "* * *" }],
  ["Weekly", { period: 7 * DAY, days: (date) => `* * ${date.getUTCDay()}` }],
  [
    "Monthly",
    {
      period: SHORTEST_MONTH * DAY,
      days: (date) => (date.getUTCDate() > SHORTEST_MONTH ? undefined : `${date.getUTCDate()} * *`),
    },
  ],
  [
    "Yearly",
    {
      period: 365 * DAY,
      days: (date) =>
        date.getUTCMonth() === 1 && date.getUTCDate() > SHORTEST_MONTH
          ? undefined
          : `${date.getUTCDate()} ${date.getUTCMonth() + 1} *`,
    },
  ],
]);

/** A legacy deployment's bounds, utilisation and schedules. */
export function scalingOf(set: CompleteSet, report: Report): Mapping {
  if (dig(set.value, AUTOSCALER) === undefined) {
    const replicas = count(set, ["replicas"], report) ?? 1;
    report.note(
      set,
      ["replicas"],
      `has no autoscaler in these files, so minRunners and maxRunners are both ${replicas}.`,
    );
    return { minRunners: replicas, maxRunners: replicas };
  }
  if (dig(set.value, "replicas") !== undefined)
    report.note(set, ["replicas"], "left out. The autoscaler's bounds count.");
  const utilisation = utilisationOf(set, report);
  const carried = [
    "scaleTargetRef",
    "minReplicas",
    "maxReplicas",
    "metrics",
    "scheduledOverrides",
    ...(utilisation ? [DELAY] : []),
  ];
  report.leftovers(set, [AUTOSCALER], carried, (key) => {
    if (key === DELAY) return "The nearest key is idleGrace.";
    return key === "githubAPICredentialsFrom" ? CREDENTIALS_ELSEWHERE : FOLLOWS_JOBS;
  });
  const minRunners = count(set, [AUTOSCALER, "minReplicas"], report) ?? 0;
  report.note(
    set,
    [AUTOSCALER, "minReplicas"],
    `became minRunners: ${minRunners}. minReplicas was a floor that counted busy runners; minRunners are idle spares on top of them.`,
  );
  const schedules = itemsOf(inside(set, AUTOSCALER, "scheduledOverrides")).flatMap((override, index) => {
    const path = [AUTOSCALER, "scheduledOverrides", index];
    const window = windowOf(override);
    report.note(
      set,
      path,
      typeof window === "string"
        ? `left out. ${window}`
        : "became a schedule in UTC, in force from now on. Give it a timeZone to follow daylight saving.",
    );
    if (typeof window === "string") return [];
    report.leftovers(set, path, ["startTime", "endTime", "minReplicas", "recurrenceRule"]);
    return [{ ...window, minRunners: count(set, [...path, "minReplicas"], report) }];
  });
  return {
    minRunners,
    maxRunners: maximum(set, [AUTOSCALER, "maxReplicas"], report),
    utilisation,
    ...withoutBlanks({ schedules }),
  };
}

function utilisationOf(set: CompleteSet, report: Report): Mapping | undefined {
  const metrics = list(dig(set.value, AUTOSCALER, "metrics"));
  const busy = metrics.findIndex((metric) => dig(metric, "type") === "PercentageRunnersBusy");
  for (const index of metrics.keys()) {
    const path = [AUTOSCALER, "metrics", index];
    if (index === busy) report.leftovers(set, path, ["type", ...TUNING]);
    else report.note(set, path, `left out. ${FOLLOWS_JOBS}`);
  }
  if (busy < 0) return undefined;
  const tuning = TUNING.flatMap((key) => {
    const written = textAt(set, AUTOSCALER, "metrics", busy, key);
    const isUnset = written === undefined || (key.endsWith("Adjustment") && written === "0");
    return isUnset ? [] : [[key, Number.isNaN(Number(written)) ? written : Number(written)]];
  });
  const delay = textAt(set, AUTOSCALER, DELAY);
  return withoutBlanks({ ...Object.fromEntries(tuning), scaleDownDelay: delay && `${delay}s` });
}

/** The override's start and end as cron, or the reason that cron cannot say them. */
function windowOf(override: Located): { start: string; end: string } | string {
  const recurrence = RECURRENCES.get(textAt(override, "recurrenceRule", "frequency") ?? "");
  if (!recurrence) return "It does not recur, and a schedule always does.";
  if (textAt(override, "recurrenceRule", "untilTime"))
    return "It stops at untilTime, and a schedule never does.";
  if (!textAt(override, "minReplicas")) return "It changes nothing.";
  const [start = Number.NaN, end = Number.NaN] = ["startTime", "endTime"].map((key) => {
    const written = textAt(override, key) ?? "";
    return /(Z|[+-]\d\d:\d\d)$/i.test(written)
      ? Math.round(Date.parse(written) / MINUTE) * MINUTE
      : Number.NaN;
  });
  if (!(start < end)) return "It needs a startTime and a later endTime, each with its offset from UTC.";
  if (end - start >= recurrence.period) return "It lasts until it starts again, so set minRunners instead.";
  const [from, to] = [new Date(start), new Date(end)].map((date) => {
    const days = recurrence.days(date);
    return days && `${date.getUTCMinutes()} ${date.getUTCHours()} ${days}`;
  });
  return from && to ? { start: from, end: to } : "It falls on a day that not every month or year has.";
}
