import { Cron } from "croner";
import type { Overrides } from "../model/overrides.ts";
import type { Bounds, Pool, Schedule } from "../model/pool.ts";
import { HOUR, MINUTE, type Millis, SECOND } from "../util/time.ts";

/** No zone puts its clocks back by more. */
const LONGEST_REPEAT = 3 * HOUR;

type Bounded = Pick<Pool, "minRunners" | "maxRunners" | "schedules" | "configured">;

/** The pool with the bounds that hold now. Of the schedules in force, the first counts, and an override outranks it. */
export function inForce<P extends Bounded>(pool: P, now: Millis, { override, smoke }: Overrides = {}): P {
  const schedule = pool.schedules?.find((each) => isInForce(each, now));
  // An operator who asks for a minimum means it, whatever maximum a schedule has set.
  const lifted =
    override?.minRunners !== undefined && override.minRunners > (schedule?.maxRunners ?? Infinity);
  const bounded = [lifted ? undefined : schedule, override]
    .filter((bounds) => bounds !== undefined)
    .reduce<P>(withBounds, pool);
  return smoke ? withBounds(bounded, { minRunners: bounded.minRunners + 1 }) : bounded;
}

export function withBounds<P extends Bounded>(
  pool: P,
  { minRunners = pool.minRunners, maxRunners = pool.maxRunners }: Bounds,
): P {
  const configured = pool.configured ?? pool;
  return { ...pool, configured, maxRunners, minRunners: Math.min(minRunners, maxRunners ?? Infinity) };
}

/** Both ends are times on the wall clock, so a night is an hour shorter or longer when the clocks change. */
function isInForce({ start, end, timeZone }: Schedule, now: Millis): boolean {
  const after = new Date(latestReading(timeZone, now) + SECOND);
  const last = (cron: string): Millis =>
    new Cron(cron, { utcOffset: 0 }).previousRuns(1, after)[0]?.getTime() ?? -Infinity;
  return last(start) > last(end);
}

/**
 * The latest minute that the zone's clocks have shown, written as if in UTC. It stands still through a repeated
 * hour and leaps over a skipped one, so every time of day comes exactly once, and in order.
 */
function latestReading(timeZone: string, now: Millis): Millis {
  const clock = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" });
  const reading = (at: Millis): Millis => Date.parse(`${clock.format(at).replace(" ", "T")}Z`);
  let latest = reading(now);
  if (latest - reading(now - LONGEST_REPEAT) >= LONGEST_REPEAT) return latest;
  for (let ago = MINUTE; ago <= LONGEST_REPEAT; ago += MINUTE) latest = Math.max(latest, reading(now - ago));
  return latest;
}
