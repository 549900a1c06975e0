import { Cron } from "croner";
import type { Bounds, Pool, Schedule } from "./pool.ts";
import { type Millis, SECOND } from "./time.ts";

/** The pool with the bounds that hold now. Of the schedules in force, the first counts. */
export function inForce(pool: Pool, now: Millis): Pool {
  const schedule = pool.schedules?.find((each) => isInForce(each, now));
  return schedule ? withBounds(pool, schedule) : pool;
}

function withBounds(
  pool: Pool,
  { minRunners = pool.minRunners, maxRunners = pool.maxRunners }: Bounds,
): Pool {
  const configured = pool.configured ?? pool;
  return { ...pool, configured, maxRunners, minRunners: Math.min(minRunners, maxRunners ?? Infinity) };
}

/** Both ends are times on the wall clock, so a night is an hour shorter or longer when the clocks change. */
function isInForce({ start, end, timeZone }: Schedule, now: Millis): boolean {
  const last = (cron: string): Millis =>
    new Cron(cron, { timezone: timeZone }).previousRuns(1, new Date(now + SECOND))[0]?.getTime() ?? -Infinity;
  return last(start) > last(end);
}
