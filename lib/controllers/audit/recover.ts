import pLimit from "p-limit";
import { awaitsProofSince } from "../../core/lifecycle/teardown.ts";
import { isKnownJobless } from "../../core/lifecycle/deadlines.ts";
import type { JobSighting } from "../../core/model/job.ts";
import { surroundingsAt } from "../../core/observed/outages.ts";
import type { Home } from "../../core/model/pool.ts";
import { coveredRuns } from "../../sources/sweep/run-cover.ts";
import { same } from "../../core/util/same.ts";
import { isInScope, ownerOf, type Whereabouts } from "../../core/model/scope.ts";
import { MINUTE, type Millis } from "../../core/util/time.ts";
import { JobRecorder } from "../../ledger/facts/record-job.ts";
import { LEDGER_WIDTH } from "../../ledger/ledger.ts";
import type { Partition } from "../../ledger/partition.ts";
import { slots } from "../../ledger/item-keys.ts";
import { Obstructed } from "../../runtime/transient-error.ts";
import { settleAll } from "../../runtime/settle.ts";
import type { Recovery } from "../../sources/source.ts";
import type { Audit } from "./context.ts";

/** The rows were read when the audit began, and an event takes a moment. */
const EVENT_LAG = MINUTE;

/** Has each scope's source look for what the ledger has missed, and tells the pools that wait on that. */
export async function recoverAll(audit: Audit, homes: readonly Home[]): Promise<void> {
  const { survey, connections } = audit;
  const claimed = new Set<string>();
  const recover = async (home: Home): Promise<Millis | undefined> =>
    survey.isRefused(home) || !audit.hasTime()
      ? undefined
      : connections.source(home).recover(recoveryFor(audit, home.scope, homes, claimed));
  const knownAt = new Map(homes.map((home) => [home.scope, recover(home)]));
  await settleAll([
    ...knownAt.values(),
    ...[...audit.partitions.keys()].map((pool) => tellPool(audit, pool, knownAt)),
  ]);
}

/** Stores when the running jobs of the pool's scopes were last known, if a runner waits for that. */
async function tellPool(
  { ledger, runtime, partitions }: Audit,
  pool: string,
  knownAt: ReadonlyMap<string, Promise<Millis | undefined>>,
): Promise<void> {
  const partition = partitions.get(pool);
  if (!partition || proofsWanted(partition).length === 0) return;
  const scopes = [...new Set([...partition.runners.values()].map(({ home }) => home.scope))].sort();
  const times = await Promise.all(scopes.map((scope) => knownAt.get(scope)));
  const byScope = scopes.flatMap((scope, index) =>
    times[index] === undefined ? [] : { scope, at: times[index] },
  );
  if (byScope.length === 0) return;
  const { runningJobsKnownAt, runningJobsKnownIn } = partition.surroundings ?? {};
  const news = {
    runningJobsKnownAt:
      byScope.length === scopes.length ? Math.min(...byScope.map(({ at }) => at)) : runningJobsKnownAt,
    runningJobsKnownIn: scopes.length > 1 ? byScope : undefined,
  };
  if (same(news, { runningJobsKnownAt, runningJobsKnownIn })) return;
  await ledger.update(slots.surroundings(pool), (known) => known && { ...known, ...news });
  await runtime.queue.send({ pool });
}

function proofsWanted({ runners, surroundings }: Partition, scope?: string): Millis[] {
  return [...runners.values()].flatMap((runner) => {
    const since = awaitsProofSince(runner);
    if (since === undefined || (scope ?? runner.home.scope) !== runner.home.scope) return [];
    return surroundings && isKnownJobless(since, surroundingsAt(surroundings, runner.home)) ? [] : since;
  });
}

/** A scope that is in trouble is passed over, and its own sweep finds the job later. */
async function reread(
  audit: Audit,
  homes: readonly Home[],
  job: JobSighting,
): Promise<JobSighting | undefined> {
  for (const home of homes.filter(({ scope }) => isInScope(job, scope))) {
    if (!audit.survey.isRefused(home))
      return audit.connections.source(home).readJob(job, undefined, "recovery");
  }
  return undefined;
}

function recoveryFor(audit: Audit, scope: string, homes: readonly Home[], claimed: Set<string>): Recovery {
  const { ledger, runtime, hasTime } = audit;
  const partitions = [...audit.partitions.values()];
  const rows = partitions.flatMap((partition) => [...partition.jobs.values()]);
  const runners = partitions.flatMap((partition) => [...partition.runners.values()]);
  const openJobs = new Set(rows.filter(({ status }) => status !== "completed").map(({ id }) => id));
  const openRunners = new Set(runners.filter(({ job }) => !job?.completed).map(({ name }) => name));
  // A run's finished jobs are read again at every visit, long after the ledger is done with them.
  const isOver = ({ status, id, runner = "" }: JobSighting): boolean =>
    status === "completed" && !openJobs.has(id) && !openRunners.has(runner);
  // Only events name the enterprise. Without it a read could count a job for a second pool.
  const owner = ({ origin, repository }: Whereabouts): string => `${origin}/${ownerOf(repository)}`;
  const enterprises = new Map(
    rows.filter((row) => row.enterprise).map((row) => [owner(row), row.enterprise]),
  );
  const wanted = partitions.flatMap((partition) => proofsWanted(partition, scope));

  const recorder = new JobRecorder(ledger, runtime.deployment);
  const limit = pLimit(LEDGER_WIDTH);
  const toWake = new Set<string>();
  let unheard = false;
  return {
    ledger,
    clock: runtime.clock,
    random: runtime.random,
    hasTime,
    busyRepositories: new Set(
      [
        ...rows.filter((row) => isInScope(row, scope)),
        ...runners.flatMap(({ home, job }) => (home.scope === scope && job) || []),
      ].map(({ repository }) => repository),
    ),
    coveredRuns: coveredRuns(rows, runners, runtime.clock.now()),
    foundUnheard: () => unheard,
    proofWantedSince: wanted.length > 0 ? Math.min(...wanted) : undefined,
    hasFullSet: partitions.some(
      ({ scaleSets, state }) =>
        scaleSets.has(scope) && state?.holds.some(({ code }) => code === "at-maximum"),
    ),
    claimDeliveries(app) {
      const first = !claimed.has(app);
      claimed.add(app);
      return first;
    },
    reread: (job) => reread(audit, homes, job),
    async record(sighting, provenance) {
      const enterprise = enterprises.get(owner(sighting));
      const job = { ...(enterprise && { enterprise }), ...sighting };
      if (provenance.via === "read" && isOver(job)) return;
      const overdue =
        job.status === "queued" && !openJobs.has(job.id) && provenance.at - job.createdAt > EVENT_LAG;
      if (job.status !== "completed") openJobs.add(job.id);
      const pools =
        (await limit(() => recorder.recordJob(job, provenance)).catch((error) => ledger.passOver(error))) ??
        [];
      unheard ||= overdue && provenance.via === "read" && pools.length > 0;
      for (const pool of pools) toWake.add(pool);
    },
    async attempt(what, work) {
      try {
        await work();
      } catch (error) {
        if (!(error instanceof Obstructed)) throw error;
        runtime.log.warn(`${what} was put off: ${error.message}`, { cause: error.failure.cause });
      } finally {
        const pools = [...toWake];
        toWake.clear();
        await settleAll(pools.map((pool) => runtime.queue.send({ pool })));
      }
    },
  };
}
