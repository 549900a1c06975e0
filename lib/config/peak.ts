import { Cron } from "croner";
import type { Pool, Schedule } from "../core/model/pool.ts";
import { withBounds } from "../core/scaling/schedule.ts";
import { DAY, type Millis } from "../core/util/time.ts";

const WEEK = 7 * DAY;
/** One time of day, on some days of every week. */
const WEEKLY = /^\d+\s+\d+\s+\*\s+\*\s+(\*|(\d|[a-z]{3})([,-](\d|[a-z]{3}))*)$/i;
/** Working out a schedule's times takes milliseconds. */
const MOST_WORKED_OUT = 50;

/** For a cap that the schedules can take the pools' minimums past. */
export function capWarning(pools: readonly Pool[], cap: number | undefined): string[] {
  if (cap === undefined || highestTotal(pools, () => undefined) <= cap) return [];
  // Zones differ by other hours in winter than in summer.
  const year = new Date().getUTCFullYear();
  const peak = Math.max(...[0, 6].map((month) => peakOfWeek(pools, Date.UTC(year, month))));
  if (peak <= cap) return [];
  return [
    `maxRunners: schedules can take the pools' minRunners to ${peak} together, past this cap of ${cap}, and some pools would then stay below their minimum. Raise it, or lower those.`,
  ];
}

/** Weekly schedules count only where they overlap. Any other is taken to coincide with them all. */
function peakOfWeek(pools: readonly Pool[], from: Millis): number {
  const keyOf = ({ start, end, timeZone }: Schedule): string => `${start}|${end}|${timeZone}`;
  const weekly = pools
    .flatMap(({ schedules = [] }) => schedules)
    .filter(({ start, end }) => WEEKLY.test(start) && WEEKLY.test(end));
  const distinct = [...new Map(weekly.map((each) => [keyOf(each), each]))].slice(0, MOST_WORKED_OUT);
  const times = new Map(
    distinct.map(([key, { start, end, timeZone: timezone }]) => {
      const runs = (cron: string): Millis[] =>
        new Cron(cron, { timezone }).nextRuns(15, new Date(from - WEEK)).map(Number);
      return [key, { starts: runs(start), ends: runs(end) }];
    }),
  );
  const changes = [...times.values()].flatMap(({ starts, ends }) => [...starts, ...ends]);
  const moments = new Set([from, ...changes.filter((at) => at > from && at < from + WEEK)]);
  const totalAt = (moment: Millis): number => {
    const last = (runs: Millis[]): Millis => runs.findLast((at) => at <= moment) ?? -Infinity;
    const inForce = new Map([...times].map(([key, { starts, ends }]) => [key, last(starts) > last(ends)]));
    return highestTotal(pools, (schedule) => inForce.get(keyOf(schedule)));
  };
  return Math.max(...[...moments].map(totalAt));
}

/** `isInForce` gives undefined for a schedule that may be. Of those in force, a pool's first counts. */
function highestTotal(
  pools: readonly Pool[],
  isInForce: (schedule: Schedule) => boolean | undefined,
): number {
  const highest = (pool: Pool): number => {
    const { minRunners, maxRunners } = pool;
    let most = 0;
    for (const schedule of pool.schedules ?? []) {
      const state = isInForce(schedule);
      if (state !== false) most = Math.max(most, withBounds({ minRunners, maxRunners }, schedule).minRunners);
      if (state) return most;
    }
    return Math.max(most, minRunners);
  };
  return pools.reduce((sum, pool) => sum + highest(pool), 0);
}
