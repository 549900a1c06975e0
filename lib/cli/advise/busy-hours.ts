import type { Schedule } from "../../core/model/pool.ts";
import { DAY, HOUR, MINUTE, type Millis } from "../../core/util/time.ts";
import { sum } from "../../sandbox/chart/series.ts";

/** The share of a pool's jobs that the hours, and then the weekdays, must hold. */
const COVERED = 0.9;
/** A schedule that is in force for more of the week than this saves too little to be worth a replay. */
const MOST_IN_FORCE = 0.8;
/** Jobs on a timer come on the hour, so the spares start a little earlier. */
const EARLY = 10 * MINUTE;

export type BusyHours = Pick<Schedule, "start" | "end" | "timeZone">;

export interface Period {
  from: Millis;
  to: Millis;
  /** Whether its date is known, and not only its time of day. */
  isDated: boolean;
}

/** When most jobs are queued. Undefined if the traffic is shorter than a day, or too even. */
export function busyHours(arrivals: readonly Millis[], period: Period): BusyHours | undefined {
  const hours = busiest(arrivals, period, 24, (at) => new Date(at).getUTCHours());
  if (!hours) return undefined;
  const opens = (hours.first * HOUR - EARLY + DAY) % DAY;
  // Hours past midnight belong to the day on which the schedule started.
  const weekday = (at: Millis) => new Date(at - opens).getUTCDay();
  const days = (period.isDated && busiest(arrivals, period, 7, weekday)) || { first: 0, length: 7 };
  if ((hours.length / 24) * (days.length / 7) > MOST_IN_FORCE) return undefined;
  const weekdays = Array.from({ length: days.length }, (_, index) => (days.first + index) % 7).sort();
  return {
    start: `${(opens % HOUR) / MINUTE} ${Math.floor(opens / HOUR)} * * ${days.length === 7 ? "*" : weekdays.join(",")}`,
    end: `0 ${(hours.first + hours.length) % 24} * * *`,
    timeZone: "UTC",
  };
}

/** The shortest run of slots, around the clock, that holds most jobs. Undefined unless the period has every slot. */
function busiest(
  arrivals: readonly Millis[],
  { from, to }: Period,
  slots: number,
  slotOf: (at: Millis) => number,
): { first: number; length: number } | undefined {
  const all = Array.from({ length: slots }, (_, slot) => slot);
  const counts = (times: readonly Millis[]) => {
    const taken = times.map(slotOf);
    return all.map((slot) => taken.filter((each) => each === slot).length);
  };
  const seen = counts(Array.from({ length: Math.ceil((to - from) / HOUR) }, (_, hour) => from + hour * HOUR));
  if (seen.includes(0)) return undefined;
  // Ten days have some weekdays twice, which makes those no busier.
  const rates = counts(arrivals).map((jobs, slot) => jobs / (seen[slot] ?? 1));
  return all
    .flatMap((last) => all.map((first) => ({ first, length: last + 1 })))
    .find(
      ({ first, length }) => sum([...rates, ...rates].slice(first, first + length)) >= COVERED * sum(rates),
    );
}
