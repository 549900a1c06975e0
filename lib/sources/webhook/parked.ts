import type { Agenda } from "../../core/model/actions.ts";
import type { Job } from "../../core/model/job.ts";
import type { Snapshot } from "../../core/model/snapshot.ts";
import { type Outage, runsOutAt } from "../../core/observed/outages.ts";
import { count } from "../../core/util/text.ts";
import { doubling, HOUR, iso, MINUTE, type Millis, SECOND } from "../../core/util/time.ts";

/** How long an idle runner is given to get a parked job. */
const TRIAL = MINUTE;
/** A job that was let go this shortly before may not have reached the idle runner yet. */
const HANDOVER = 10 * SECOND;
const WATCH_RENEWAL = 20 * MINUTE;
export const WATCH_LIFE = 30 * MINUTE;

/** The pools that have parked jobs of a repository, and until when each is told of the jobs that end there. */
export interface Watchers {
  until: Record<string, Millis>;
}

export interface Retries {
  /** The parked jobs that count as queued for now. Any runner takes any job, so they stand for whichever was let go. */
  jobs: Job[];
  /** The ended jobs that this rests on, whose rows must stay. */
  evidence: Set<Job>;
}

/** `passedOverAt` is when an idle runner showed that none of the repository's parked jobs could be had. */
export function parking(job: Job, now: Millis, passedOverAt?: Millis): NonNullable<Job["parked"]> {
  const times = (job.parked?.times ?? 0) + 1;
  return { until: now + doubling(15 * MINUTE, times, 4 * HOUR), times, passedOverAt };
}

/** Jobs of one matrix, or the same job of two runs: those that are likely to wait for each other. */
function kinOf({ repository, runId, workflow, name }: Job): string[] {
  return [String(runId), JSON.stringify([repository, workflow, name])];
}

/** Tells whether the pool is running a job's like, which shows that it can get the job and GitHub holds that back. */
export function heldBackIn(
  { jobs, runners }: Snapshot,
  counts: (kin: Job) => boolean = () => true,
): (job: Job) => boolean {
  let running: Set<string> | undefined;
  return (job) => {
    if (!running) {
      const own = new Set<string | undefined>(runners.map(({ name }) => name));
      running = new Set(jobs.filter((kin) => own.has(kin.runner) && counts(kin)).flatMap(kinOf));
    }
    return job.pending === true || kinOf(job).some((kin) => running?.has(kin));
  };
}

/** Decides how many runners the parked jobs are worth, by what has ended since one last passed them over. */
export function retryParked(
  parked: readonly Job[],
  snapshot: Snapshot,
  idleSince: Millis | undefined,
  outages: readonly Outage[],
  agenda: Agenda,
): Retries {
  const retries: Retries = { jobs: [], evidence: new Set() };
  const isHeldBack = heldBackIn(snapshot);
  const amend = ({ id }: Job, changes: Partial<Job>): void =>
    agenda.add({ kind: "amend-job", job: id, changes });

  for (const repository of new Set(parked.map((job) => job.repository))) {
    const jobs = parked.filter((job) => job.repository === repository);
    const [first] = jobs;
    if (first && jobs.every(({ watchedAt = 0 }) => agenda.now - watchedAt >= WATCH_RENEWAL))
      agenda.add({ kind: "watch-repository", job: first.id });

    const rows = snapshot.jobs.filter((job) => job.repository === repository);
    const changes = changesOf(jobs, rows);
    const due = jobs.filter((job) => job.parked && agenda.due(job.parked.until));
    const from = Math.min(changes.from, ...due.map((job) => job.parked?.until ?? Infinity));
    if (from === Infinity) continue;
    for (const job of changes.evidence) retries.evidence.add(job);

    if (idleSince !== undefined && agenda.due(runsOutAt(Math.max(idleSince, from), TRIAL, outages))) {
      const { now } = agenda;
      for (const job of due) amend(job, { parked: parking(job, now, now), heldBack: isHeldBack(job) });
      if (due.length === 0 && first?.parked) amend(first, { parked: { ...first.parked, passedOverAt: now } });
    } else {
      // The time for which GitHub held a job back is no wait for a runner.
      const tried = jobs.slice(0, changes.runners);
      retries.jobs.push(...tried.map((job) => (job.heldBack ? { ...job, queuedAt: from } : job)));
    }
  }
  report(parked, agenda);
  return retries;
}

/**
 * The end of a parked job's like lets one go. Any other end may have, and so may more if one has started:
 * each start that no end explains is worth one more runner.
 */
function changesOf(parked: Job[], rows: Job[]): { from: Millis; runners: number; evidence: Job[] } {
  const parkedFrom = Math.min(...parked.map(({ heardAt }) => heardAt));
  const since = rows.reduce((at, job) => Math.max(at, job.parked?.passedOverAt ?? 0), parkedFrom) - HANDOVER;
  const changes = rows
    .filter((job) => job.status === "completed" || (job.status === "running" && job.parked))
    .filter(({ heardAt }) => heardAt > since)
    .sort((a, b) => a.heardAt - b.heardAt);
  const kin = new Set(parked.flatMap(kinOf));
  const ends = changes.filter(
    (job) => job.status === "completed" && kinOf(job).some((each) => kin.has(each)),
  );
  const starts = changes.filter((job) => job.parked && (job.startedAt ?? 0) > since);
  const unused = ends.length - starts.length;
  // Short jobs end before the next runner is up, which must not undo what their starts have shown.
  const lead = ({ startedAt = 0 }: Job): number =>
    starts.filter((job) => (job.startedAt ?? 0) <= startedAt).length -
    ends.filter((job) => (job.completedAt ?? job.heardAt) <= startedAt).length;
  const shown = Math.max(0, ...starts.map(lead));
  return {
    from: changes[0]?.heardAt ?? Infinity,
    runners: Math.max(unused, 1, 2 * shown),
    evidence: [...ends, ...starts, ...changes.slice(-1)],
  };
}

function report(parked: readonly Job[], agenda: Agenda): void {
  const [held, others] = [parked.filter((job) => job.heldBack), parked.filter((job) => !job.heldBack)];
  if (held[0]) {
    agenda.hold(
      "jobs-held-back",
      `GitHub holds back ${count(held.length, "job")}, as max-parallel and concurrency groups do (job ${held[0].id} of ${held[0].repository}). A runner starts whenever a job of that repository ends.`,
    );
  }
  if (others[0]?.parked) {
    const { id, repository, parked: rest } = others[0];
    agenda.hold(
      "jobs-parked",
      `${count(others.length, "job")} parked: GitHub gives them to none of this pool's idle runners. Unless a concurrency group holds them, check that the runner group admits ${repository} (job ${id}, tried again when a job there ends, and at ${iso(rest.until)}).`,
    );
  }
}
