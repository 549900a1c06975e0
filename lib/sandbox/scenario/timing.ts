import { toMillis } from "../../config/millis.ts";
import type { Millis } from "../../core/util/time.ts";
import type { Timeline } from "../timeline.ts";
import type { ScenarioEvent } from "./event-schema.ts";

/** How often an event happens in a run of this length. */
export function occurrences({ at, every, until }: ScenarioEvent, duration: Millis): number {
  const last = until === undefined ? duration : Math.min(duration, toMillis(until));
  const room = last - toMillis(at);
  if (room < 0) return 0;
  return every === undefined ? 1 : Math.floor(room / toMillis(every)) + 1;
}

/** Calls `happen` at each of the event's times, which are counted from now. */
export function scheduleEvent(timeline: Timeline, event: ScenarioEvent, happen: () => void): void {
  const step = (left: number) => {
    happen();
    if (left > 1 && event.every !== undefined) timeline.after(toMillis(event.every), () => step(left - 1));
  };
  timeline.after(toMillis(event.at), () => step(occurrences(event, Number.POSITIVE_INFINITY)));
}
