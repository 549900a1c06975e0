import { everyNthAudit } from "../../core/model/timings.ts";
import { DAY, latest, MINUTE, type Millis } from "../../core/util/time.ts";
import type { ActiveRepository, Cycle, SweepState } from "../../ledger/kinds/recovery.ts";

const SWEEP_PERIOD = everyNthAudit(4);

const CYCLE_PERIOD = 30 * MINUTE;
const WARY_FOR = 30 * MINUTE;
const ACTIVE_FOR = 3 * DAY;
const ACTIVE_PER_AUDIT = 100;
const MOST_ACTIVE = 4 * ACTIVE_PER_AUDIT;

export function withActivity(
  known: readonly ActiveRepository[],
  observed: readonly ActiveRepository[],
  now: Millis,
): ActiveRepository[] {
  const byName = new Map(known.map((repository) => [repository.name, repository]));
  for (const { name, activeAt } of observed) {
    const before = byName.get(name);
    byName.set(name, { ...before, name, activeAt: latest(activeAt, before?.activeAt) });
  }
  return [...byName.values()]
    .filter(({ activeAt }) => now - activeAt < ACTIVE_FOR)
    .sort((a, b) => b.activeAt - a.activeAt)
    .slice(0, MOST_ACTIVE);
}

export function dueRepositories({ active }: SweepState, now: Millis): ActiveRepository[] {
  return active
    .filter(({ sweptAt }) => sweptAt === undefined || now - sweptAt >= SWEEP_PERIOD)
    .sort((a, b) => (a.sweptAt ?? 0) - (b.sweptAt ?? 0))
    .slice(0, ACTIVE_PER_AUDIT);
}

/** One that is to be read `again` is due at once, but behind those that have waited longer. */
export function withVisit(repository: ActiveRepository, again: boolean, now: Millis): ActiveRepository {
  return { ...repository, sweptAt: again ? now - SWEEP_PERIOD : now };
}

export function dueListing({ listing }: SweepState, now: Millis): SweepState["listing"] {
  const restart = !listing || (listing.page === undefined && now - listing.startedAt >= SWEEP_PERIOD);
  return restart ? { startedAt: now, page: 1 } : listing;
}

/** A cycle begins every half hour, and sooner while a runner waits for proof that it has no job. */
export function dueCycle(
  state: SweepState,
  proofWantedSince: Millis | undefined,
  now: Millis,
): Cycle | undefined {
  const wanted = isProofDue(proofWantedSince, now);
  const overdue = state.lastCycleAt === undefined || now - state.lastCycleAt >= CYCLE_PERIOD;
  return state.cycle ?? (wanted || overdue ? { startedAt: now, page: 1, done: 0 } : undefined);
}

/** Most runners that wait for proof exit by themselves within the minute. */
export function isProofDue(proofWantedSince: Millis | undefined, now: Millis): boolean {
  return proofWantedSince !== undefined && now >= proofWantedSince + MINUTE;
}

/** Every open run is read while webhooks are known to go missing, or a runner waits for proof that it has no job. */
export function readsEveryRun(
  { unheardAt }: SweepState,
  proofWantedSince: Millis | undefined,
  now: Millis,
): boolean {
  return now - (unheardAt ?? -Infinity) < WARY_FOR || isProofDue(proofWantedSince, now);
}

export function withCycleEnded(state: SweepState, { startedAt, partial }: Cycle): SweepState {
  const wholeCycles = partial ? state.wholeCycles : [...state.wholeCycles, startedAt].slice(-2);
  return { ...state, cycle: undefined, lastCycleAt: startedAt, wholeCycles };
}

/** One cycle can miss a job that slips between two pages, so it takes two to rule one out. */
export function runningJobsKnownAt({ wholeCycles }: SweepState): Millis | undefined {
  return wholeCycles.length === 2 ? wholeCycles[0] : undefined;
}
