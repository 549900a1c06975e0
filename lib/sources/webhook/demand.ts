import type { Outage } from "../../core/model/health.ts";
import { isOverdue, type Job, READ_LAG, TOMBSTONE_LIFE } from "../../core/model/job.ts";
import type { Pool } from "../../core/model/pool.ts";
import type { Runner } from "../../core/model/runner.ts";
import type { Snapshot } from "../../core/model/snapshot.ts";
import { runsOutAt } from "../../core/observed/outages.ts";
import { countReruns } from "../../core/reruns/losses.ts";
import type { Demand, Idler } from "../../core/scaling/demand.ts";
import { idlersOf, STALL } from "../../core/scaling/demand.ts";
import { admits, GROUP_RECHECK, reportGroup } from "../../core/scaling/runner-group.ts";
import { CHECKS_PER_PLAN, isStale, perhapsTaken, SUSPICION } from "../../core/scaling/taken.ts";
import type { Step } from "../../core/step.ts";
import { act, all, NOTHING, wakeAt } from "../../core/step.ts";
import { latest, MINUTE, type Millis } from "../../core/util/time.ts";
import { amendJob, heldBackIn, parking, retryParked } from "./parked.ts";

const OFFERS_PER_PLAN = 100;

/** Demand as a set of job rows, kept true by reading from GitHub those that look wrong or old. */
export function demandFromJobs(pool: Pool, snapshot: Snapshot, now: Millis): Demand {
  const outages = snapshot.health.outages.filter(({ system }) => system === "github");
  const idlers = idlersOf(snapshot.runners, now);
  const { queued, parked, unsure, stalled, toCheck, toRecheck, toOffer, steps } = sortJobs(snapshot, {
    idlers,
    outages,
    isHeldBack: heldBackIn(snapshot),
    isStillHeldBack: heldBackIn(snapshot, ({ status }) => status !== "completed"),
    now,
  });

  const { suspects, taken, step: awaitWord } = perhapsTaken(queued, snapshot.runners, now);
  const checks = [...new Set([...toCheck, ...suspects])].slice(0, CHECKS_PER_PLAN);
  const offers = toOffer.filter((job) => isOfferDue(job, now)).slice(0, OFFERS_PER_PLAN);
  const retries = retryParked(parked, snapshot, idlers[0]?.since, outages, now);
  const past = snapshot.jobs.filter(
    (job) => job.status === "completed" && now >= job.heardAt + TOMBSTONE_LIFE && !retries.evidence.has(job),
  );
  const jobs = [...queued, ...retries.jobs];
  return {
    queued: jobs.length - taken,
    unsure: unsure + taken,
    jobs,
    reruns: countReruns(jobs, snapshot.losses),
    oldestQueuedAt: jobs.reduce<Millis | undefined>(
      (at, job) => Math.min(at ?? now, job.queuedAt),
      undefined,
    ),
    stalled,
    step: all([
      ...steps,
      awaitWord,
      act(checks.map((job) => ({ kind: "check-job", job }))),
      act(toRecheck.slice(0, CHECKS_PER_PLAN).map((job) => ({ kind: "recheck-job", job }))),
      offers.length > 0 && act({ kind: "offer-jobs", jobs: offers.map(({ id }) => id) }),
      retries.step,
      act(past.map(({ id }) => ({ kind: "forget-job", job: id }))),
      reportGroup(pool, snapshot),
    ]),
  };
}

interface SortedJobs {
  queued: Job[];
  parked: Job[];
  unsure: number;
  stalled: Set<string>;
  /** These look wrong. */
  toCheck: Job[];
  /** These have not been heard of for long. */
  toRecheck: Job[];
  /** Another pool may get these. */
  toOffer: Job[];
  steps: Step[];
}

function sortJobs({ jobs, runners, group }: Snapshot, review: Review): SortedJobs {
  const { now } = review;
  const claims = new Map(runners.flatMap(({ job }) => (job ? [[job.id, job] as const] : [])));
  const sorted: SortedJobs = {
    queued: [],
    parked: [],
    unsure: 0,
    stalled: new Set(),
    toCheck: [],
    toRecheck: [],
    toOffer: [],
    steps: [],
  };
  for (const job of jobs.filter(({ status }) => status !== "completed")) {
    const claim = claims.get(job.id);
    if (claim && (job.checkedAt ?? 0) <= claim.heardAt + READ_LAG) {
      // Its runner's row answers for it, unless the job's own row has missed the end.
      const missedAt = claim.completed ? claim.heardAt + SUSPICION : Infinity;
      if (missedAt <= now && isStale(job, claim.heardAt)) sorted.toCheck.push(job);
      sorted.steps.push(wakeAt(missedAt, now));
      continue;
    }
    if (job.status === "unsure") {
      sorted.unsure += 1;
      sorted.toCheck.unshift(job);
      continue;
    }
    const admitted = job.status === "queued" && admits(group, job);
    if (job.status === "queued" && (!admitted || (job.passedOverAt !== undefined && !job.pending)))
      sorted.toOffer.push(job);
    let verdict: Verdict = { step: NOTHING };
    if (admitted && job.parked) sorted.parked.push(job);
    else if (admitted && job.pending)
      verdict = { step: amendJob(job, { parked: parking(job, now), heldBack: true }) };
    else if (admitted) {
      sorted.queued.push(job);
      verdict = reviewQueued(job, review);
    }
    sorted.steps.push(verdict.step);
    for (const { name } of verdict.stalled ?? []) sorted.stalled.add(name);
    if (verdict.mustRead) sorted.toCheck.push(job);
    else if (isOverdue(job, now)) sorted.toRecheck.push(job);
  }
  return sorted;
}

/** Sought again less often as it ages, in case a group or the configuration has changed. */
function isOfferDue({ offered, queuedAt }: Job, now: Millis): boolean {
  return !offered || now - offered.at >= Math.min(Math.max(GROUP_RECHECK, (now - queuedAt) / 4), 10 * MINUTE);
}

interface Review {
  idlers: Idler[];
  outages: Outage[];
  isHeldBack(job: Job): boolean;
  isStillHeldBack(job: Job): boolean;
  now: Millis;
}

interface Verdict {
  step: Step;
  /** The job must be read before anything is concluded. */
  mustRead?: boolean;
  /** The idle runners that are to be replaced for not getting it. */
  stalled?: Runner[];
}

/** If idle runners do not get a queued job, they are replaced. If their replacements do not either, it is parked. */
function reviewQueued(job: Job, { idlers, outages, isHeldBack, isStillHeldBack, now }: Review): Verdict {
  if (!idlers[0]) return { step: NOTHING };
  const wantedSince = latest(job.heardAt, job.passedOverAt);
  const stallsAt = ({ since }: Idler): Millis => runsOutAt(Math.max(since, wantedSince), STALL, outages);

  const suspectAt = Math.max(idlers[0].since, wantedSince) + SUSPICION;
  const firstStall = stallsAt(idlers[0]);
  if (now < suspectAt) return { step: wakeAt(suspectAt, now) };
  if (now < firstStall) return { step: wakeAt(firstStall, now), mustRead: isStale(job, suspectAt) };
  if (isStale(job, firstStall)) return { step: NOTHING, mustRead: true };

  const stalled = idlers.filter((idler) => stallsAt(idler) <= now).map(({ runner }) => runner);
  // Once what held it back has ended, that a runner passed it over then says nothing.
  const firstAt = job.heldBack && !isStillHeldBack(job) ? undefined : job.passedOverAt;
  const heldBack = isHeldBack(job);
  return stalled.some((runner) => runner.launchedAt >= (firstAt ?? Infinity))
    ? { step: amendJob(job, { parked: parking(job, now, now), heldBack }) }
    : { step: amendJob(job, { passedOverAt: now, heldBack }), stalled };
}
