import * as z from "zod/mini";
import type { Budget } from "../../clients/github/budget/budget.ts";
import type { RecentCalls } from "../../clients/github/budget/recent-calls.ts";
import type { SharedSuspects } from "../../core/failures/suspects.ts";
import type { Attempt } from "../../core/reruns/rerun.ts";
import type { Claim } from "../../core/scaling/cap.ts";
import type { SweepState } from "../../sources/sweep/schedule.ts";
import type { Watchers } from "../../sources/webhook/parked.ts";
import type { Instance, ListenerItem, PoolEntry, ReplayState } from "../item-keys.ts";
import { flag, kind, listOf, maybe, maybeNumber, maybeText, maybeTime, number, text, time } from "./kind.ts";
import { name, notices, suspects as suspectList, target } from "./parts.ts";

// The items outside the pools' partitions, but for the history.

export const poolEntry = kind<PoolEntry>()(
  () => z.object({ name, targets: z.array(target()) }),
  ({ name }) => name,
);

export const instance = kind<Instance>()(() =>
  z.object({ notices: notices(), pools: z.array(name), touchedAt: time }),
);

export const attempt = kind<Attempt>()(
  () =>
    z.object({
      attempt: number,
      lostJobs: z.array(number),
      lostPods: z.optional(z.array(number)),
      claim: maybe({ id: text, pool: text, at: time }),
      touchedAt: time,
    }),
  ({ attempt }) => attempt,
);

export const claim = kind<Claim>()(
  () =>
    z.object({
      pool: name,
      runnable: number,
      jobs: number,
      floor: number,
      wants: number,
      taken: number,
      servedAt: time,
      waitingSince: maybeTime,
    }),
  ({ pool }) => pool,
);

export const suspects = kind<SharedSuspects>()(() => z.object({ suspects: suspectList() }));

export const watchers = kind<Watchers>()(() => z.object({ until: z.record(text, time) }));

export const listener = kind<ListenerItem>()(() =>
  z.object({ holder: text, until: time, endsAt: time, configuration: text }),
);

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
