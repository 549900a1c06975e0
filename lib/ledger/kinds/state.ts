import * as z from "zod/mini";
import type { FaultCause, InterruptionCause, WaitCause } from "../../core/model/causes.ts";
import { newState, type PoolState } from "../../core/model/snapshot.ts";
import {
  flag,
  type Kind,
  kind,
  listOf,
  maybe,
  maybeNumber,
  maybeTime,
  number,
  text,
  time,
  withSoundFields,
  word,
} from "./kind.ts";
import { hold, home, suspects } from "./parts.ts";

const signed = { at: time, by: text };

const checked = kind<PoolState>()(() =>
  z.object({
    lease: maybe({ holder: text, until: time }),
    dirty: flag,
    nextPassAt: maybeTime,
    wakeAt: maybeTime,
    configuredAt: time,
    settings: maybe({ digest: text, changedAt: maybeTime }),
    listedHomes: z.optional(z.array(home())),
    reportedAt: maybeTime,
    concerns: z.optional(z.record(text, maybeTime)),
    orders: maybe({
      reset: maybe(signed),
      override: maybe({
        ...signed,
        minRunners: maybeNumber,
        maxRunners: maybeNumber,
        until: time,
        kept: maybe({ ...signed, maxRunners: number, until: time }),
      }),
      smoke: maybe({ ...signed, until: time }),
      uninstall: maybe({ ...signed, installation: text }),
    }),
    tally: maybe({
      at: time,
      smokeAt: maybeTime,
      minRunners: maybeNumber,
      maxRunners: maybeNumber,
      wanted: number,
      starting: number,
      idle: number,
      busy: number,
      queued: number,
      oldestQueuedAt: maybeTime,
      standingFaults: number,
      faults: listOf({ runner: text, cause: word<FaultCause>(), at: time, expiresAt: time }),
    }),
    interruptions: z.optional(listOf({ from: time, cause: word<InterruptionCause>(), count: number })),
    vacatedFor: maybeTime,
    stretch: maybe({ size: number, steppedAt: time, grewAt: time }),
    runnerVersion: maybe({ version: text, template: text, checkedAt: time, deprecatedAt: maybeTime }),
    suspects: z.optional(suspects()),
    capacity: maybe({ most: number, until: time }),
    spilled: maybe({ spill: z.object({ count: number, digest: number }), at: time }),
    limit: z.object({
      rounds: number,
      lastLaunchAt: maybeTime,
      pausedSince: maybeTime,
      provenLaunch: maybeTime,
      workedLaunch: maybeTime,
    }),
    obstacles: z.record(
      text,
      maybe({ cause: word<WaitCause>(), detail: text, since: time, tries: number, retryAt: time }),
    ),
    holds: listOf(hold),
  }),
);

export const state: Kind<PoolState> = {
  ...checked,
  /** Nothing else could bring an operator's orders back, and one may be an emergency stop. */
  salvage(stored, now) {
    const fresh = newState(now);
    const sound = Object.entries(stored.orders ?? {}).filter(
      ([name, order]) =>
        typeof order === "object" && !checked.flawOf({ ...fresh, orders: { [name]: order } }, ""),
    );
    return { ...withSoundFields(checked, fresh, stored), orders: Object.fromEntries(sound) };
  },
};
