import parse from "parse-duration";
import type { Millis } from "../core/util/time.ts";

// Stricter than the parser, which skips what it does not know. "M" could mean months, so it is not here.
const UNIT = "ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?";
export const DURATION = new RegExp(`^(?:\\d{1,12}(?:\\.\\d{1,9})? ?(?:${UNIT}) ?){1,5}$`);

/** For text that `DURATION` matches. */
export function toMillis(text: string): Millis {
  const millis = DURATION.test(text) ? parse(text) : null;
  if (millis === null) throw new RangeError(`${JSON.stringify(text)} is not a duration`);
  return Math.round(millis);
}
