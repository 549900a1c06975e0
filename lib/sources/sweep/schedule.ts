import { DAY, latest, MINUTE, type Millis, SECOND } from "../../core/util/time.ts";

export interface ActiveRepository {
  name: string;
  /** Its last push or job. */
  activeAt: Millis;
  sweptAt?: Millis;
}

/** A visit to every repository, spread over as many audits as it takes. */
export interface Round {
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
  round?: Round;
  lastRoundAt?: Millis;
  /** When a sweep last found a queued job that no event had told of. */
  unheardAt?: Millis;
  /** When the last two whole rounds began, the earlier first. */
  wholeRounds: Millis[];
}

/** Audits are a minute apart, so this comes to every fourth. */
const SWEEP_PERIOD = 210 * SECOND;
const ROUND_PERIOD = 30 * MINUTE;
const WARY_FOR = 30 * MINUTE;
const ACTIVE_FOR = 3 * DAY;
const ACTIVE_PER_AUDIT = 100;
const MOST_ACTIVE = 4 * ACTIVE_PER_AUDIT;

export function withActivity(
  known: readonly ActiveRepository[],
  news: readonly ActiveRepository[],
  now: Millis,
): ActiveRepository[] {
  const byName = new Map(known.map((repository) => [repository.name, repository]));
  for (const { name, activeAt } of news) {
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

/** One that failed is due again at once, but behind those that have waited longer. */
export function withVisit(
  repository: ActiveRepository,
  outcome: "read" | "failed" | undefined,
  now: Millis,
): ActiveRepository {
  return outcome ? { ...repository, sweptAt: outcome === "read" ? now : now - SWEEP_PERIOD } : repository;
}

export function dueListing({ listing }: SweepState, now: Millis): SweepState["listing"] {
  const restart = !listing || (listing.page === undefined && now - listing.startedAt >= SWEEP_PERIOD);
  return restart ? { startedAt: now, page: 1 } : listing;
}

/** A round begins every half hour, and sooner while a runner waits for proof that it has no job. */
export function dueRound(
  state: SweepState,
  proofWantedSince: Millis | undefined,
  now: Millis,
): Round | undefined {
  const wanted = isProofDue(proofWantedSince, now);
  const overdue = state.lastRoundAt === undefined || now - state.lastRoundAt >= ROUND_PERIOD;
  return state.round ?? (wanted || overdue ? { startedAt: now, page: 1, done: 0 } : undefined);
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

export function withRoundEnded(state: SweepState, { startedAt, partial }: Round): SweepState {
  const wholeRounds = partial ? state.wholeRounds : [...state.wholeRounds, startedAt].slice(-2);
  return { ...state, round: undefined, lastRoundAt: startedAt, wholeRounds };
}

/** One round can miss a job that slips between two pages, so it takes two to rule one out. */
export function runningJobsKnownAt({ wholeRounds }: SweepState): Millis | undefined {
  return wholeRounds.length === 2 ? wholeRounds[0] : undefined;
}
