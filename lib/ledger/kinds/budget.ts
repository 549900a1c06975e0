import * as z from "zod/mini";
import type { Millis } from "../../core/util/time.ts";
import { kind, maybe, maybeNumber, maybeText, number, text, time } from "./kind.ts";

// The items by which all invocations keep within GitHub's limits together.

/** A primary limit as GitHub last reported it. */
export interface RateLimit {
  resource: string;
  limit: number;
  remaining: number;
  resetAt: Millis;
}

export interface HourlyLimits {
  /** By resource. The App's own, which GitHub also calls `core`, is under `app`. */
  rateLimits: Partial<Record<string, RateLimit>>;
  /** The resource that registrations were last seen to draw on. */
  registersOn?: string;
}

/** What all invocations know of one installation's or token's limits. Every call reads it, and few write it. */
export interface Budget extends HourlyLimits {
  pause?: { until: Millis; detail: string; strikes: number };
}

/** Calls within a few seconds: when the last was booked, how many there are, and their pool if they share one. */
export type Calls = [at: Millis, count: number, pool?: number];

/**
 * One endpoint's calls of the last minute, from all invocations. Every call writes it, so it is kept within the
 * kilobyte that costs one write unit, however many pools there are: hence tuples, and numbers for names.
 */
export interface RecentCalls {
  /** Oldest first. */
  calls: Calls[];
  /** Pools that were refused a job's registration, and until when each keeps its share. */
  waiting: [until: Millis, pool: number][];
}

export const budget = kind<Budget>()(() =>
  z.object({
    pause: maybe({ until: time, detail: text, strikes: number }),
    rateLimits: z.record(text, maybe({ resource: text, limit: number, remaining: number, resetAt: time })),
    registersOn: maybeText,
  }),
);

export const recentCalls = kind<RecentCalls>()(() =>
  z.object({
    calls: z.array(z.tuple([time, number, maybeNumber])),
    waiting: z.array(z.tuple([time, number])),
  }),
);
