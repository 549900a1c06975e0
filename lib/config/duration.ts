import parse from "parse-duration";
import * as z from "zod";
import type { Millis } from "../core/time.ts";

// Stricter than the parser, which skips what it does not know. "M" could mean months, so it is not here.
const UNIT = "ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?";
const DURATION = new RegExp(`^(?:\\d{1,12}(?:\\.\\d{1,9})? ?(?:${UNIT}) ?){1,5}$`);

function explain({ input }: { input?: unknown }): string | undefined {
  if (input === undefined) return undefined;
  const bare = (typeof input === "number" || typeof input === "string") && /^\d+(\.\d+)?$/.test(`${input}`);
  return bare
    ? `${input} has no unit, so it is ambiguous. Write ${input}s for seconds or ${input}m for minutes.`
    : "must be a duration such as 90s, 15m or 1h30m. The units are ms, s, m, h and d.";
}

export const duration = z.string({ error: explain }).regex(DURATION, { error: explain, abort: true });

/** For text that `duration` has accepted. */
export function toMillis(text: string): Millis {
  const millis = DURATION.test(text) ? parse(text) : null;
  if (millis === null) throw new RangeError(`${JSON.stringify(text)} is not a duration`);
  return Math.round(millis);
}

export function durationBetween(least: string, most: string): z.ZodString {
  return duration
    .refine((text) => toMillis(text) >= toMillis(least), `must be at least ${least}.`)
    .refine((text) => toMillis(text) <= toMillis(most), `must be at most ${most}.`);
}
