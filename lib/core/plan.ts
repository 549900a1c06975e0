import { churnPace } from "./failures/churn.ts";
import { withinCircuits } from "./failures/circuits.ts";
import { afterLaunches, countFailures } from "./failures/limit.ts";
import { currentSuspects, heeded, reportSuspects } from "./failures/suspects.ts";
import { drain, isVacated } from "./lifecycle/drain.ts";
import { dropUnusedSets, isOutOfSight, leaveTargets } from "./lifecycle/former-targets.ts";
import { liveStep } from "./lifecycle/live.ts";
import { review } from "./lifecycle/review.ts";
import { assign, shieldStep } from "./lifecycle/shield.ts";
import { readStalledPods } from "./lifecycle/stalled-pods.ts";
import { forgetGuesses, lookAhead } from "./look-ahead/guesses.ts";
import type { OverflowJobs } from "./model/demand.ts";
import { templateHash } from "./model/names.ts";
import { countPhases, isLive } from "./model/phase.ts";
import type { Pool } from "./model/pool.ts";
import type { PlannerMemory, StandingFault } from "./model/pool-state.ts";
import type { Runner } from "./model/runner.ts";
import { hadJob, isUnderWay } from "./model/runner.ts";
import type { Snapshot } from "./model/snapshot.ts";
import { instancesOf } from "./observed/job-pods.ts";
import { healthAt } from "./observed/outages.ts";
import { rerunStep } from "./reruns/losses.ts";
import { awaitNodes } from "./scaling/autoscalers.ts";
import { avoidance } from "./scaling/avoidance.ts";
import type { CapShare } from "./scaling/cap.ts";
import type { Demand } from "./scaling/demand.ts";
import { fallbackReason } from "./scaling/fallback.ts";
import { awaitingRemoval, grow } from "./scaling/growth.ts";
import { planOverflow } from "./scaling/overflow.ts";
import { shrink } from "./scaling/shrink.ts";
import type { Sizing } from "./scaling/sizing.ts";
import { countRunners } from "./scaling/sizing.ts";
import { markSpares } from "./scaling/spares.ts";
import type { Stalls } from "./scaling/stalls.ts";
import { stalls } from "./scaling/stalls.ts";
import { nextUtilisationTarget } from "./scaling/utilisation.ts";
import { reportSetAside } from "./status/malformed.ts";
import { reportDependencies, reportShortfall, reportWaitingPods } from "./status/reports.ts";
import { watchVersion } from "./status/runner-version.ts";
import type { Step } from "./step.ts";
import { act, all, hold, NOTHING, wakeAt } from "./step.ts";
import type { Millis } from "./util/time.ts";
import { MINUTE } from "./util/time.ts";

/** Old and new functions overlap during a deploy, for less than this. */
const DEPLOY_OVERLAP = 3 * MINUTE;
const UNUSED_NOTICE_LIFE = 10 * MINUTE;

/** What the cap across pools, `status` and the metrics need to know of a plan. */
export interface PlanCounts extends Stalls {
  wanted: number;
  supply: number;
  idle: number;
  busy: number;
  /** Those without a job that are idle, or have their config and nothing wrong. */
  underWay: number;
  /** Let go of, and not yet removed. */
  leaving: number;
  faults: StandingFault[];
}

export interface Plan extends Step {
  /** To be stored for the next plan. */
  memory: PlannerMemory;
  /** The jobs that it hands to the pool which takes its overflow. */
  overflow?: OverflowJobs;
  /** Absent for a pool that is being drained. */
  counts?: PlanCounts;
}

/** A pool's runners, after each has been reviewed. */
interface Runners {
  every: Runner[];
  /** Those that hold a slot, and can be given a step. */
  live: Runner[];
  /** Those that hold a slot, and have had their step. */
  changed: Runner[];
}

type Decided = Omit<Plan, keyof Step> & { step: Step };

/** Decides all that one pool should do now. `pool` is undefined when it is uninstalled, or not in the configuration. */
export function plan(
  pool: Pool | undefined,
  snapshot: Snapshot,
  demand: Demand,
  share: CapShare | undefined,
  now: Millis,
): Plan {
  const reviews = snapshot.runners.map((runner) => review(runner, snapshot, now));
  const live = reviews.filter(({ runner }) => isLive(runner));
  const runners: Runners = {
    every: reviews.map(({ runner }) => runner),
    live: live.flatMap(({ runner, changed }) =>
      changed || isOutOfSight(runner, snapshot, now) ? [] : runner,
    ),
    changed: live.flatMap(({ runner, changed }) => (changed ? runner : [])),
  };
  const { step, ...decided } = pool
    ? planPool({ pool, demand, share }, runners, snapshot, now)
    : planDrain(runners.live, snapshot, share?.urgent === true, now);

  const own = all([
    ...reviews.map((each) => each.step),
    step,
    forgetNotices(runners.every, snapshot, now),
    reportDependencies(snapshot, now),
    reportSetAside(snapshot.setAside ?? []),
  ]);
  const unsaid = demand.step.holds.filter(({ code }) => !own.holds.some((said) => said.code === code));
  const whole = all([own, { ...demand.step, holds: unsaid }]);
  return { ...withinCircuits(whole, runners.every, snapshot, now), ...decided };
}

function planPool(
  given: Pick<Sizing, "pool" | "demand" | "share">,
  { every, live, changed }: Runners,
  snapshot: Snapshot,
  now: Millis,
): Decided {
  const { pool, demand } = given;
  const { memory } = snapshot;
  const template = templateHash(pool);
  const settings = settingsOf(pool, memory, now);
  const settledAt = (settings.changedAt ?? -Infinity) + DEPLOY_OVERLAP;

  // How many runners it wants, and how fast it may launch them.
  const fallback = fallbackReason(pool, every, snapshot, now);
  const utilisationTarget = nextUtilisationTarget(pool, memory.utilisationTarget, live, now);
  const ahead = lookAhead(pool, every, snapshot, now);
  const sizing: Sizing = {
    ...given,
    template,
    settled: settledAt <= now,
    fallingBack: fallback !== undefined,
    utilisationSize: utilisationTarget?.size ?? 0,
    guessed: ahead.runners,
  };
  const counts = countRunners([...live, ...changed], snapshot, sizing, now);
  const { supply } = counts;
  const failures = countFailures(pool, template, every, snapshot, now);
  const { limit } = failures;
  const pace = failures.pace ?? churnPace(limit, every, demand.queued - (supply.length - counts.busy), now);

  // Which runners go, and the next step for each that stays.
  const shrinking = shrink(counts, sizing, now);
  const going = new Set(shrinking.actions.map((action) => "runner" in action && action.runner));
  const staying = live.filter(({ name }) => !going.has(name)).sort((a, b) => a.launchedAt - b.launchedAt);
  const assignments = assign(pool, [...staying, ...changed], demand, now);
  const nodes = awaitNodes(pool, staying, every, now);
  const runnerSteps = staying.flatMap((runner) => [
    liveStep(runner, {
      pool,
      health: healthAt(snapshot.health, runner.target),
      awaitsNode: nodes.waits.has(runner.name),
      now,
    }),
    shieldStep(runner, pool, assignments, demand, now),
  ]);

  // Which are launched, and where.
  const suspects = currentSuspects(pool, every, snapshot, now);
  const badNodes = heeded(suspects, pool.name);
  const leaving = awaitingRemoval(
    every.filter(({ target }) => target.scope === pool.target.scope),
    snapshot,
  );
  const growth = grow(
    {
      pool,
      counts,
      pace: demand.launchesBlocked ? { ...pace, most: 0 } : pace,
      livePods: every.filter(({ ending }) => !ending).length,
      planned: staying.filter(({ launch }) => launch.stage === "planned"),
      awaitingRemoval: leaving,
      avoid: avoidance(every, badNodes, snapshot, now),
      openCircuit: snapshot.openCircuits["pod-creation"],
      assignments,
      fallbacks: fallbacksWanted(sizing, supply),
    },
    now,
  );
  const overflow = planOverflow({ pool, demand, counts, pace, limit, nodeWaits: nodes.waits, snapshot }, now);
  const version = watchVersion(memory.runnerVersion, every, template, now);

  const step = all([
    wakeAt(settledAt, now),
    fallback !== undefined && hold("fallback", fallback),
    ahead.step,
    failures.step,
    pace.step,
    shrinking,
    assignments.step,
    nodes.step,
    readStalledPods(staying, now),
    reportSuspects(badNodes),
    markSpares(all([...runnerSteps, growth.step]), supply, demand.queued),
    reportShortfall(counts, sizing),
    reportWaitingPods(supply),
    sizing.settled && dropUnusedSets(pool, snapshot, now),
    leaveTargets(snapshot, sizing.settled, now),
    rerunStep(snapshot, pool.rerun !== undefined, now),
    overflow.step,
    version.step,
  ]);
  const { idle, busy } = countPhases(live);
  return {
    step,
    overflow: overflow.overflow,
    memory: {
      limit: afterLaunches(limit, pace, growth.launched, now),
      settings,
      configuredAt: now,
      utilisationTarget,
      startTimes: ahead.startTimes,
      suspects: suspects.length > 0 ? suspects : undefined,
      jobLimit: overflow.jobLimit,
      runnerVersion: version.known,
    },
    counts: {
      wanted: counts.wanted,
      supply: supply.length,
      idle,
      busy,
      leaving,
      ...stalls(supply, nodes.waits, snapshot, now),
      underWay: supply.filter(isUnderWay).length,
      faults: failures.standing.map(({ runner, cause, at }) => ({
        runner,
        cause,
        at,
        expiresAt: at + pool.failureWindow,
      })),
    },
  };
}

function planDrain(live: readonly Runner[], snapshot: Snapshot, yields: boolean, now: Millis): Decided {
  const { limit, settings, configuredAt, vacatedFor } = snapshot.memory;
  return {
    step: all([drain(live, snapshot, yields, now), forgetGuesses(snapshot.guesses ?? [])]),
    memory: { limit, settings, configuredAt, vacatedFor: isVacated(snapshot) ? vacatedFor : undefined },
  };
}

/** Notes when a deploy last changed the pool's template or bounds. */
function settingsOf(
  pool: Pool,
  { settings }: PlannerMemory,
  now: Millis,
): NonNullable<PlannerMemory["settings"]> {
  const { minRunners, maxRunners } = pool.configured ?? pool;
  const digest = [templateHash(pool), minRunners, maxRunners].join("/");
  return { digest, changedAt: settings && settings.digest !== digest ? now : settings?.changedAt };
}

/** A re-run should not meet the same end, so it gets a fallback runner too. */
function fallbacksWanted({ pool, demand, fallingBack }: Sizing, supply: readonly Runner[]): number {
  if (fallingBack) return Infinity;
  return pool.fallback
    ? demand.reruns - supply.filter((runner) => runner.fallback && !hadJob(runner)).length
    : 0;
}

function forgetNotices(runners: readonly Runner[], { instances }: Snapshot, now: Millis): Step {
  if (instances.size === 0) return NOTHING;
  const used = new Set(runners.flatMap(instancesOf));
  const unused = [...instances.values()].filter(
    ({ instance, copiedAt }) => !used.has(instance) && now >= copiedAt + UNUSED_NOTICE_LIFE,
  );
  return act(unused.map(({ instance }) => ({ kind: "forget-notices", instance })));
}
