import { Agenda } from "./agenda.ts";
import { type Job, READ_LAG } from "./job.ts";
import { countReruns } from "./losses.ts";
import { type Outage, runsOutAt } from "./outages.ts";
import type { Spill } from "./overflow.ts";
import { isIdle, type Runner } from "./runner.ts";
import type { Snapshot } from "./snapshot.ts";
import { CHECKS_PER_PLAN, isStale, perhapsTaken, SUSPICION } from "./taken.ts";
import { count } from "./text.ts";
import { doubling, HOUR, iso, latest, MINUTE, type Millis } from "./time.ts";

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
  spillable?: Spill;
  /** Runners that have a job, though the source has yet to say which they are. */
  unnamed?: number;
  /** Those of the queued jobs that Rollcall itself has re-run. */
  reruns: number;
  oldestQueuedAt?: Millis;
  /** Runners that have sat idle for too long beside a queued job. */
  stalled: ReadonlySet<string>;
  /** No runner could be registered, so none is launched. */
  barred?: boolean;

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
const TOMBSTONE_LIFE = 5 * MINUTE;
const RUNNING_CHECK = 30 * MINUTE;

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
export function demandFromJobs(snapshot: Snapshot, now: Millis): Demand {
  const agenda = new Agenda(now);
  const outages = snapshot.surroundings.outages.filter(({ system }) => system === "github");
  const claims = new Map(snapshot.runners.flatMap(({ job }) => (job ? [[job.id, job] as const] : [])));
  const idlers = idlersOf(snapshot.runners, now);

  const stalled = new Set<string>();
  const queued: Job[] = [];
  const parked: Job[] = [];
  const toCheck: Job[] = [];
  const toRecheck: Job[] = [];
  let unsure = 0;
  for (const job of snapshot.jobs) {
    const claim = claims.get(job.id);
    if (job.status === "completed") {
      if (now >= job.heardAt + TOMBSTONE_LIFE) agenda.add({ kind: "forget-job", job: job.id });
    } else if (claim && (job.checkedAt ?? 0) <= claim.heardAt + READ_LAG) {
      // Its runner's row answers for it, unless the job's own row has missed the end.
      if (claim.completed && agenda.due(claim.heardAt + SUSPICION) && isStale(job, claim.heardAt))
        toCheck.push(job);
    } else if (job.status === "unsure") {
      unsure += 1;
      toCheck.unshift(job);
    } else if (job.status === "queued" && (!job.parked || agenda.due(job.parked.until))) {
      queued.push(job);
      if (reviewQueued(job, idlers, outages, stalled, agenda)) toCheck.push(job);
      else if (isOverdue(job, now)) toRecheck.push(job);
    } else {
      if (job.status === "queued") parked.push(job);
      if (isOverdue(job, now)) toRecheck.push(job);
    }
  }

  const { suspects, taken } = perhapsTaken(queued, snapshot.runners, agenda);
  for (const job of [...new Set([...toCheck, ...suspects])].slice(0, CHECKS_PER_PLAN))
    agenda.add({ kind: "check-job", job });
  for (const job of toRecheck.slice(0, CHECKS_PER_PLAN)) agenda.add({ kind: "recheck-job", job });
  if (parked[0]?.parked) {
    const {
      id,
      repository,
      parked: { until },
    } = parked[0];
    agenda.hold(
      "jobs-parked",
      `${count(parked.length, "job")} parked: GitHub gives them to none of this pool's idle runners. Check that the runner group admits ${repository} (job ${id}, tried again at ${iso(until)}).`,
    );
  }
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

/** Older jobs are read less often, so a long queue costs little. Waiting jobs can be let go at any moment. */
function isOverdue(job: Job, now: Millis): boolean {
  const byAge = Math.max(5 * MINUTE, (now - job.createdAt) / 2);
  const pace = { running: RUNNING_CHECK, waiting: Math.min(byAge, 15 * MINUTE) }[job.status as string];
  return now >= latest(job.heardAt, job.checkedAt) + (pace ?? Math.min(byAge, HOUR));
}

/** Deals with idle runners beside a queued job. True if the job must be read before anything is concluded. */
function reviewQueued(
  job: Job,
  idlers: Idler[],
  outages: Outage[],
  stalled: Set<string>,
  agenda: Agenda,
): boolean {
  if (!idlers[0]) return false;
  const wantedSince = latest(job.heardAt, job.passedOverAt, job.parked?.until);
  const stallsAt = ({ since }: Idler): Millis => runsOutAt(Math.max(since, wantedSince), STALL, outages);

  const suspectAt = Math.max(idlers[0].since, wantedSince) + SUSPICION;
  if (!agenda.due(suspectAt)) return false;
  if (!agenda.due(stallsAt(idlers[0]))) return isStale(job, suspectAt);
  if (isStale(job, stallsAt(idlers[0]))) return true;

  const sitters = idlers.filter((idler) => stallsAt(idler) <= agenda.now).map(({ runner }) => runner);
  if (sitters.some((runner) => runner.launchedAt >= (job.passedOverAt ?? Infinity))) {
    const times = (job.parked?.times ?? 0) + 1;
    const until = agenda.now + doubling(15 * MINUTE, times, 4 * HOUR);
    agenda.add({ kind: "amend-job", job: job.id, changes: { parked: { until, times } } });
  } else {
    for (const { name } of sitters) stalled.add(name);
    agenda.add({ kind: "amend-job", job: job.id, changes: { passedOverAt: agenda.now } });
  }
  return false;
}
