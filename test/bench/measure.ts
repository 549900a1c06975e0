export interface Measure {
  name: string;
  value: number;
  unit: string;
  /** The most that `value` may be. Null where there is no target, or it needs a peer that was not given. */
  target: number | null;
  met: boolean | null;
}

export interface BenchOptions {
  /** Smaller, with no peer. */
  quick: boolean;
  /** Files of recorded jobs. */
  traffic: string[];
  arc?: { manager: string; listener: string; crds: string; version: string };
  /** Directories that each hold an `index.js`. */
  terraform?: { controlPlane: string; webhook: string };
  progress(text: string): void;
}

export type Suite = (options: BenchOptions) => Promise<Measure[]>;

function rounded(value: number): number {
  return Number(value.toPrecision(4));
}

/** A figure with no target, or one whose peer was not given, when `target` is undefined. */
export function atMost(name: string, value: number, unit: string, target?: number): Measure {
  const met = target === undefined ? null : value <= target;
  return { name, value: rounded(value), unit, target: target === undefined ? null : rounded(target), met };
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}
