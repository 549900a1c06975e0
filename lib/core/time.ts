/** A length of time, or an instant counted from the Unix epoch. */
export type Millis = number;

export const SECOND: Millis = 1000;
export const MINUTE: Millis = 60 * SECOND;
export const HOUR: Millis = 60 * MINUTE;
export const DAY: Millis = 24 * HOUR;

/** `first` on the first step, twice as long on each later one, up to `most`. */
export function doubling(first: Millis, step: number, most: Millis): Millis {
  return Math.min(most, first * 2 ** Math.max(0, step - 1));
}

export function iso(time: Millis): string {
  return new Date(time).toISOString();
}
