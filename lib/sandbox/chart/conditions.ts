import { toMillis } from "../../config/millis.ts";
import type { Pool } from "../../core/model/pool.ts";
import type { ScenarioEvent } from "../scenario/event-schema.ts";
import { occurrences } from "../scenario/timing.ts";
import { type Frame, type Interval, overlapOf, type Series } from "./series.ts";

/** When each of the scenario's conditions bore on the pool, by its name. */
export function conditionsOn(
  pool: Pool,
  events: readonly ScenarioEvent[],
  frame: Frame,
): Map<string, Series> {
  const named = events.map((event) => ({ event, name: nameOf(event, pool) }));
  const names = new Set(named.flatMap(({ name }) => name ?? []));
  const intervals = (name: string) =>
    named.filter((each) => each.name === name).flatMap(({ event }) => intervalsOf(event, frame));
  return new Map([...names].map((name) => [name, overlapOf(frame, intervals(name))]));
}

function nameOf(event: ScenarioEvent, { name, target }: Pool): string | undefined {
  if (event.cluster !== undefined && event.cluster !== target.cluster) return undefined;
  if (event.break?.pool === name) return `Broken: ${event.break.how}`;
  if (event.badNode?.pool === name) return `Bad node: ${event.badNode.how}`;
  if (event.kubernetes) return `Kubernetes: ${event.kubernetes}`;
  return event.github && `GitHub: ${event.github}`;
}

function intervalsOf(event: ScenarioEvent, { start, duration }: Frame): Interval[] {
  const [first, gap] = [toMillis(event.at), toMillis(event.every ?? "0s")];
  const length = event.for === undefined ? duration : toMillis(event.for);
  return Array.from({ length: occurrences(event, duration) }, (_, index) => {
    const from = start + first + index * gap;
    return { from, to: from + length };
  });
}
