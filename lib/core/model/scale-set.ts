import { MINUTE, type Millis } from "../util/time.ts";
import type { Hold } from "./holds.ts";

export interface Statistics {
  /** Waiting and running. */
  assigned: number;
  running: number;
}

/** Jobs of one run that were assigned together. */
export interface Arrival {
  count: number;
  queuedAt: Millis;
  heardAt: Millis;
  runId?: number;
}

/** What one answer from GitHub says of a set. */
export interface SetObservation extends Statistics {
  /** Absent from an answer that has only statistics. */
  items?: { assigned: Pick<Arrival, "queuedAt" | "runId">[]; started: number; ended: number };
}

export interface Report extends Statistics {
  /** When GitHub last said that these figures hold. */
  at: Millis;
  /** Jobs that have begun to run, on runners that GitHub has yet to name. */
  unnamed: number;
  /** The waiting jobs, oldest first, supposing that they start in that order. */
  waiting: Arrival[];
  /** Jobs that GitHub may have taken back only to assign them again. */
  recalled?: { count: number; until: Millis };
}

/** Why a set is not polled. One that `blocksLaunches` needs a person. */
export type SetWaitingReason = Hold & { since: Millis; blocksLaunches?: boolean };

/** A pool's runner scale set in one scope. The listener writes it, and the reconciler removes it. */
export interface ScaleSet {
  scope: string;
  /** `created` is stored before the set is, so one with no id may exist. */
  origin?: "created" | "adopted";
  id?: number;
  /** Where it was to be created, and under what name if not its pool's. One with no id is found by these. */
  groupId?: number;
  name?: string;
  /** The listener that polls it. An earlier one finds that it has been replaced. */
  listener: string;
  session?: { id: string; lastMessageId?: number };
  report?: Report;
  waitingReason?: SetWaitingReason;
  /** Since when every try at deleting it has found another's session open. */
  takenSince?: Millis;
  /** Configured labels that GitHub did not store. */
  missingLabels?: string[];
}

/** GitHub takes an assignment back after about five minutes. */
const RECALL_AGE = 4 * MINUTE;
const RECALL_PATIENCE = 2 * MINUTE;
export const MOST_ARRIVALS = 20;

export function queuedIn({ assigned, running }: Statistics): number {
  return Math.max(0, assigned - running);
}

export function jobsIn(arrivals: readonly Arrival[]): number {
  return arrivals.reduce((sum, { count }) => sum + count, 0);
}

/** The statistics are the truth. The items only say how old the waiting jobs are. */
export function withSetObservation(
  known: Report | undefined,
  { items, assigned, running }: SetObservation,
  now: Millis,
): Report {
  const statistics = { assigned, running };
  const arrivals = [
    ...(known?.waiting ?? []),
    ...(items?.assigned ?? []).map((job) => ({ ...job, count: 1, heardAt: now })),
  ].sort((a, b) => a.queuedAt - b.queuedAt);
  const [gone, waiting] = split(arrivals, jobsIn(arrivals) - queuedIn(statistics));
  const untold = queuedIn(statistics) - jobsIn(waiting);
  if (untold > 0) waiting.push({ count: untold, queuedAt: now, heardAt: now });

  const standing = known?.recalled && now < known.recalled.until ? known.recalled : undefined;
  const recalls = jobsIn(gone.filter(({ heardAt }) => now - heardAt >= RECALL_AGE));
  const recalled =
    recalls > 0 ? { count: recalls + (standing?.count ?? 0), until: now + RECALL_PATIENCE } : standing;
  const unnamed =
    known && items ? known.unnamed + statistics.running - known.running - items.started + items.ended : 0;
  return {
    ...statistics,
    at: now,
    unnamed: Math.max(0, Math.min(unnamed, running)),
    waiting: compacted(waiting),
    recalled,
  };
}

/** The oldest `count` jobs, and the rest. */
function split(arrivals: readonly Arrival[], count: number): [Arrival[], Arrival[]] {
  const [oldest, rest]: [Arrival[], Arrival[]] = [[], []];
  let left = Math.max(0, count);
  for (const arrival of arrivals) {
    const taken = Math.min(left, arrival.count);
    left -= taken;
    if (taken > 0) oldest.push({ ...arrival, count: taken });
    if (taken < arrival.count) rest.push({ ...arrival, count: arrival.count - taken });
  }
  return [oldest, rest];
}

/** Keeps the item small in a burst, by joining the newest arrivals. */
function compacted(arrivals: readonly Arrival[]): Arrival[] {
  const kept: Arrival[] = [];
  for (const arrival of arrivals) {
    const last = kept.at(-1);
    const together = last?.runId === arrival.runId && last?.heardAt === arrival.heardAt;
    if (last && (together || kept.length === MOST_ARRIVALS)) last.count += arrival.count;
    else kept.push({ ...arrival });
  }
  return kept;
}
