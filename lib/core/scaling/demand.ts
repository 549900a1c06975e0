import type { Backlog } from "../../sources/scale-set/backlog.ts";
import { heldBackIn, parking, retryParked } from "../../sources/webhook/parked.ts";
import { Agenda } from "../model/actions.ts";
import { isOverdue, type Job, READ_LAG, TOMBSTONE_LIFE } from "../model/job.ts";
import type { Pool } from "../model/pool.ts";
import { isIdle, type Runner } from "../model/runner.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { type Outage, runsOutAt } from "../observed/outages.ts";
import { countReruns } from "../reruns/losses.ts";
import { latest, MINUTE, type Millis } from "../util/time.ts";
import type { OverflowJobs } from "./overflow.ts";
import { admits, GROUP_RECHECK, reportGroup } from "./runner-group.ts";
import { CHECKS_PER_PLAN, isStale, perhapsTaken, SUSPICION } from "./taken.ts";

/** What a source tells the planner. Jobs are counted and never paired with runners. */
export interface Demand {
  queued: number;
  /** Jobs that may be queued. They start no runner, and cost none its place. */
  unsure: number;
  /** The queued jobs themselves, where the source knows them. */
  jobs?: readonly Job[];
  /** Those of the queued jobs that other pools have handed to this one. */
  incoming?: number;
  /** Those of its own that the pool which takes its overflow matches. */
  mayOverflow?: OverflowJobs;
  /** Runners that have a job, though the source has yet to say which they are. */
  unnamed?: number;
  /** Those of the queued jobs that Rollcall itself has re-run. */
  reruns: number;
  oldestQueuedAt?: Millis;
  backlog?: Backlog;
  /** Runners that have sat idle for too long beside a queued job. */
  stalled: ReadonlySet<string>;
  /** No runner could be registered, so none is launched. */
  launchesBlocked?: boolean;

  /** The source's own work. */
  chores: Pick<Agenda, "actions" | "holds" | "deadline">;
}

export const NO_DEMAND: Demand = {
  queued: 0,
  unsure: 0,
  reruns: 0,
  stalled: new Set(),
  chores: { actions: [], holds: [], deadline: undefined },
};

export const STALL = 5 * MINUTE;
const OFFERS_PER_PLAN = 100;

interface Idler {
  runner: Runner;
  since: Millis;
}

/** The longest idle first. */
export function idlersOf(runners: readonly Runner[], now: Millis): Idler[] {
  return runners
    .filter((runner) => !runner.ending && !runner.retirement && isIdle(runner))
    .map((runner) => ({ runner, since: runner.registration?.since ?? now }))
    .sort((a, b) => a.since - b.since);
}

/** Demand as a set of job rows, kept true by reading from GitHub those that look wrong or old. */
export function demandFromJobs(pool: Pool, snapshot: Snapshot, now: Millis): Demand {
  const agenda = new Agenda(now);
  const outages = snapshot.health.outages.filter(({ system }) => system === "github");
  const claims = new Map(snapshot.runners.flatMap(({ job }) => (job ? [[job.id, job] as const] : [])));
  const idlers = idlersOf(snapshot.runners, now);

  const isHeldBack = heldBackIn(snapshot);
  const isStillHeldBack = heldBackIn(snapshot, ({ status }) => status !== "completed");
  const stalled = new Set<string>();
  const queued: Job[] = [];
  const parked: Job[] = [];
  const toOffer: Job[] = [];
  const toCheck: Job[] = [];
  const toRecheck: Job[] = [];
  let unsure = 0;
  for (const job of snapshot.jobs) {
    const claim = claims.get(job.id);
    if (job.status === "completed") continue;
    if (claim && (job.checkedAt ?? 0) <= claim.heardAt + READ_LAG) {
      // Its runner's row answers for it, unless the job's own row has missed the end.
      if (claim.completed && agenda.due(claim.heardAt + SUSPICION) && isStale(job, claim.heardAt))
        toCheck.push(job);
    } else if (job.status === "unsure") {
      unsure += 1;
      toCheck.unshift(job);
    } else {
      if (job.status === "queued") {
        const admitted = admits(snapshot.group, job);
        if (!admitted || (job.passedOverAt !== undefined && !job.pending)) toOffer.push(job);
        if (admitted && job.parked) parked.push(job);
        else if (admitted && job.pending) {
          agenda.add({
            kind: "amend-job",
            job: job.id,
            changes: { parked: parking(job, now), heldBack: true },
          });
        } else if (admitted) {
          queued.push(job);
          if (reviewQueued(job, { idlers, outages, stalled, isHeldBack, isStillHeldBack }, agenda)) {
            toCheck.push(job);
            continue;
          }
        }
      }
      if (isOverdue(job, now)) toRecheck.push(job);
    }
  }

  const { suspects, taken } = perhapsTaken(queued, snapshot.runners, agenda);
  for (const job of [...new Set([...toCheck, ...suspects])].slice(0, CHECKS_PER_PLAN))
    agenda.add({ kind: "check-job", job });
  for (const job of toRecheck.slice(0, CHECKS_PER_PLAN)) agenda.add({ kind: "recheck-job", job });
  const offers = toOffer.filter((job) => isOfferDue(job, now)).slice(0, OFFERS_PER_PLAN);
  if (offers.length > 0) agenda.add({ kind: "offer-jobs", jobs: offers.map(({ id }) => id) });

  const retries = retryParked(parked, snapshot, idlers[0]?.since, outages, agenda);
  queued.push(...retries.jobs);
  for (const job of snapshot.jobs) {
    if (job.status === "completed" && now >= job.heardAt + TOMBSTONE_LIFE && !retries.evidence.has(job))
      agenda.add({ kind: "forget-job", job: job.id });
  }
  reportGroup(pool, snapshot, agenda);
  const oldestQueuedAt = queued.reduce<Millis | undefined>(
    (at, job) => Math.min(at ?? now, job.queuedAt),
    undefined,
  );
  return {
    queued: queued.length - taken,
    unsure: unsure + taken,
    jobs: queued,
    reruns: countReruns(queued, snapshot.losses),
    oldestQueuedAt,
    stalled,
    chores: agenda,
  };
}

/** Sought again less often as it ages, in case a group or the configuration has changed. */
function isOfferDue({ offered, queuedAt }: Job, now: Millis): boolean {
  return !offered || now - offered.at >= Math.min(Math.max(GROUP_RECHECK, (now - queuedAt) / 4), 10 * MINUTE);
}

interface Review {
  idlers: Idler[];
  outages: Outage[];
  stalled: Set<string>;
  isHeldBack(job: Job): boolean;
  isStillHeldBack(job: Job): boolean;
}

/** Deals with idle runners beside a queued job. True if the job must be read before anything is concluded. */
function reviewQueued(
  job: Job,
  { idlers, outages, stalled, isHeldBack, isStillHeldBack }: Review,
  agenda: Agenda,
): boolean {
  if (!idlers[0]) return false;
  const wantedSince = latest(job.heardAt, job.passedOverAt);
  const stallsAt = ({ since }: Idler): Millis => runsOutAt(Math.max(since, wantedSince), STALL, outages);

  const suspectAt = Math.max(idlers[0].since, wantedSince) + SUSPICION;
  if (!agenda.due(suspectAt)) return false;
  if (!agenda.due(stallsAt(idlers[0]))) return isStale(job, suspectAt);
  if (isStale(job, stallsAt(idlers[0]))) return true;

  const sitters = idlers.filter((idler) => stallsAt(idler) <= agenda.now).map(({ runner }) => runner);
  const { now } = agenda;
  // Once what held it back has ended, that a runner passed it over then says nothing.
  const firstAt = job.heldBack && !isStillHeldBack(job) ? undefined : job.passedOverAt;
  const isSecond = sitters.some((runner) => runner.launchedAt >= (firstAt ?? Infinity));
  if (!isSecond) for (const { name } of sitters) stalled.add(name);
  const changes = isSecond ? { parked: parking(job, now, now) } : { passedOverAt: now };
  agenda.add({ kind: "amend-job", job: job.id, changes: { ...changes, heldBack: isHeldBack(job) } });
  return false;
}
