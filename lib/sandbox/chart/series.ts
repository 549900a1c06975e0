import type { Millis } from "../../core/util/time.ts";

/** A run's time, cut into equal columns. */
export interface Frame {
  start: Millis;
  duration: Millis;
  columns: number;
}

/** A level over time, by column. The peak keeps a spike that the mean would flatten. */
export interface Series {
  mean: number[];
  peak: number[];
}

export interface Interval {
  from: Millis;
  to: Millis;
}

/** Follows every change of a level, in the same space however long the run. It starts at 0. */
export class Gauge {
  readonly #series: Series;
  #level = 0;
  /** In columns, with a fraction. */
  #position = 0;

  constructor(private readonly frame: Frame) {
    this.#series = { mean: zeros(frame.columns), peak: zeros(frame.columns) };
  }

  /** Times must not go back. */
  set(at: Millis, level: number): void {
    const { mean, peak } = this.#series;
    const end = positionOf(this.frame, at);
    while (this.#position < end) {
      const column = Math.floor(this.#position);
      const next = Math.min(end, column + 1);
      mean[column] = (mean[column] ?? 0) + this.#level * (next - this.#position);
      peak[column] = Math.max(peak[column] ?? 0, this.#level);
      this.#position = next;
    }
    this.#level = level;
  }

  finish(): Series {
    this.set(this.frame.start + this.frame.duration, 0);
    return this.#series;
  }
}

/** How many of the intervals are open, over time. */
export function overlapOf(frame: Frame, intervals: readonly Interval[]): Series {
  const changes = intervals
    .filter(({ from }) => from < Infinity)
    .flatMap(({ from, to }) => [
      { at: from, by: 1 },
      { at: to, by: -1 },
    ]);
  const gauge = new Gauge(frame);
  let open = 0;
  for (const { at, by } of changes.sort((a, b) => a.at - b.at || b.by - a.by)) {
    open += by;
    gauge.set(at, open);
  }
  return gauge.finish();
}

/** How many of the instants fall in each column. */
export function countsOf(frame: Frame, instants: readonly Millis[]): number[] {
  const counts = zeros(frame.columns);
  for (const at of instants) {
    const column = Math.min(frame.columns - 1, Math.floor(positionOf(frame, at)));
    counts[column] = (counts[column] ?? 0) + 1;
  }
  return counts;
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

function positionOf({ start, duration, columns }: Frame, at: Millis): number {
  return Math.max(0, Math.min(columns, ((at - start) * columns) / duration));
}

function zeros(length: number): number[] {
  return new Array<number>(length).fill(0);
}
