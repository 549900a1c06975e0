import * as z from "zod/mini";
import type { Millis } from "../../core/util/time.ts";
import { flag, kind, listOf, maybe, maybeNumber, maybeText, maybeTime, number, text, time } from "./kind.ts";
import { name } from "./parts.ts";

// The items that say how far the search for lost webhooks has come.

/** How far the App's deliveries have been looked through. */
export interface ReplayState {
  /** As text, since the ids pass 2^53. */
  afterId?: string;
  /** Where to read on, should GitHub list the oldest first. */
  cursor?: string;
}

export interface ActiveRepository {
  name: string;
  /** Its last push or job. */
  activeAt: Millis;
  sweptAt?: Millis;
}

/** A visit to every repository, spread over as many audits as it takes. */
export interface Cycle {
  startedAt: Millis;
  page: number;
  /** Repositories of this page that are done. */
  done: number;
  /** Some repository could not be read whole. */
  partial?: boolean;
}

export interface SweepState {
  active: ActiveRepository[];
  /** The look through the list of repositories for recent pushes. It has no page once it is through. */
  listing?: { startedAt: Millis; page?: number };
  cycle?: Cycle;
  lastCycleAt?: Millis;
  /** When a sweep last found a queued job that no event had told of. */
  unheardAt?: Millis;
  /** When the last two whole cycles began, the earlier first. */
  wholeCycles: Millis[];
}

export const replay = kind<ReplayState>()(() =>
  z.object({ afterId: z.optional(text.check(z.regex(/^\d+$/))), cursor: maybeText }),
);

export const sweep = kind<SweepState>()(() =>
  z.object({
    active: listOf({ name, activeAt: time, sweptAt: maybeTime }),
    listing: maybe({ startedAt: time, page: maybeNumber }),
    cycle: maybe({ startedAt: time, page: number, done: number, partial: flag }),
    lastCycleAt: maybeTime,
    unheardAt: maybeTime,
    wholeCycles: z.array(time),
  }),
);
