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

/** Of those that tie, the first listed. */
export function earliest<T extends { at: Millis }>(
  events: readonly (T | undefined | false)[],
): T | undefined {
  let first: T | undefined;
  for (const event of events) if (event && (!first || event.at < first.at)) first = event;
  return first;
}

/** The latest of the times that are known. */
export function latest(time: Millis, ...others: (Millis | undefined)[]): Millis {
  let last = time;
  for (const other of others) if (other !== undefined && other > last) last = other;
  return last;
}

/** Of a lease. One that ends further off than any function lives was damaged, and would stand for ever. */
export function isStanding(until: Millis, now: Millis): boolean {
  return until > now && until < now + HOUR;
}
