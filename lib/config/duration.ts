import * as z from "zod";
import { DURATION, toMillis } from "./millis.ts";

function explain({ input }: { input?: unknown }): string | undefined {
  if (input === undefined) return undefined;
  const bare = (typeof input === "number" || typeof input === "string") && /^\d+(\.\d+)?$/.test(`${input}`);
  return bare
    ? `${input} has no unit, so it is ambiguous. Write ${input}s for seconds or ${input}m for minutes.`
    : "must be a duration such as 90s, 15m or 1h30m. The units are ms, s, m, h and d.";
}

export const duration = z.string({ error: explain }).regex(DURATION, { error: explain, abort: true });

export function durationBetween(least: string, most: string): z.ZodString {
  return duration
    .refine((text) => toMillis(text) >= toMillis(least), `must be at least ${least}.`)
    .refine((text) => toMillis(text) <= toMillis(most), `must be at most ${most}.`);
}
