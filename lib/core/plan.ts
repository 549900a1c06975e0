import { dropUnusedSets } from "../sources/scale-set/demand.ts";
import { churnPace } from "./failures/churn.ts";
import { circuitKey, isFutile, targetOf } from "./failures/circuits.ts";
import { backoff, currentFaults, standingFaults, withPause, withProof } from "./failures/limit.ts";
import { currentSuspects, heeded, reportSuspects } from "./failures/suspects.ts";
import { classify } from "./lifecycle/classify.ts";
import { tendLive } from "./lifecycle/deadlines.ts";
import { drain, isVacated } from "./lifecycle/drain.ts";
import { isOutOfSight, leaveTargets, writeOff } from "./lifecycle/former-targets.ts";
import { assign, releaseShield, tendShield } from "./lifecycle/shield.ts";
import { readStalledPods } from "./lifecycle/stalled-pods.ts";
import { checkOpenJob, cleanUp } from "./lifecycle/teardown.ts";
import { type Action, Agenda, circuitOf } from "./model/actions.ts";
import { templateHash } from "./model/names.ts";
import type { Pool } from "./model/pool.ts";
import { hadJob, isIdle, isUnderWay, type Runner } from "./model/runner.ts";
import { type Hold, noticesFor, type PoolState, type Snapshot } from "./model/snapshot.ts";
import { instancesOf, tendJobPods } from "./observed/job-pods.ts";
import { healthAt } from "./observed/outages.ts";
import { tendLosses } from "./reruns/losses.ts";
import { awaitNodes } from "./scaling/autoscalers.ts";
import { avoidance } from "./scaling/avoidance.ts";
import type { CapShare } from "./scaling/cap.ts";
import type { Demand } from "./scaling/demand.ts";
import { isFallingBack } from "./scaling/fallback.ts";
import { awaitingRemoval, grow } from "./scaling/growth.ts";
import { type OverflowJobs, planOverflow } from "./scaling/overflow.ts";
import { countRunners, type Sizing, shrink } from "./scaling/sizing.ts";
import { markSpares } from "./scaling/spares.ts";
import { type Stalls, stalls } from "./scaling/stalls.ts";
import { utilisationTarget } from "./scaling/utilisation.ts";
import { reportDependencies, reportShortfall } from "./status/holds.ts";
import type { StandingFault } from "./status/interruptions.ts";
import { reportSetAside } from "./status/malformed.ts";
import { watchVersion } from "./status/runner-version.ts";
import { same } from "./util/same.ts";
import { MINUTE, type Millis } from "./util/time.ts";

/** Old and new functions overlap during a deploy, for less than this. */
const DEPLOY_OVERLAP = 3 * MINUTE;
const UNUSED_NOTICE_LIFE = 10 * MINUTE;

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

export interface Plan {
  actions: Action[];
  deadline: Millis | undefined;
  holds: Hold[];
  /** The planner's memory, to be stored for the next plan. */
  memory: Pick<
    PoolState,
    | "limit"
    | "settings"
    | "configuredAt"
    | "utilisationTarget"
    | "suspects"
    | "jobLimit"
    | "vacatedFor"
    | "runnerVersion"
  >;
  /** The jobs that it hands to the pool which takes its overflow. */
  overflow?: OverflowJobs;
  counts?: PlanCounts;
}

/** `pool` is undefined when this function's configuration lacks it. A runner gets at most one step a plan. */
export function plan(
  pool: Pool | undefined,
  snapshot: Snapshot,
  demand: Demand,
  share: CapShare | undefined,
  now: Millis,
): Plan {
  const agenda = new Agenda(now);

  const runners = snapshot.runners.map((runner) => judge(runner, snapshot, agenda));
  const live = runners.filter(
    (runner, index) =>
      runner === snapshot.runners[index] &&
      !runner.ending &&
      !runner.retirement &&
      !isOutOfSight(runner, snapshot, now),
  );
  // A runner whose ending or retirement is being withdrawn is supply already, and has had its step.
  const revived = runners.filter(
    (runner, index) => runner !== snapshot.runners[index] && !runner.ending && !runner.retirement,
  );

  const decided = pool
    ? run({ pool, demand, share }, { runners, live, revived }, snapshot, agenda)
    : runDown(live, snapshot, share?.urgent === true, agenda);

  const instances = new Set(snapshot.instances.size > 0 ? runners.flatMap(instancesOf) : []);
  for (const { instance, copiedAt } of snapshot.instances.values()) {
    if (!instances.has(instance) && now >= copiedAt + UNUSED_NOTICE_LIFE)
      agenda.add({ kind: "forget-notices", instance });
  }
  reportDependencies(snapshot, agenda);
  reportSetAside(snapshot.setAside ?? [], agenda);

  if (demand.chores.deadline !== undefined) agenda.due(demand.chores.deadline);
  const byName = new Map(runners.map((runner) => [runner.name, runner]));
  const actions = [...agenda.actions, ...demand.chores.actions].filter((action) => {
    const circuit = circuitOf(action);
    if (!circuit) return true;
    const target = targetOf(action, byName);
    if (isFutile(action, circuit, target, snapshot, now)) return false;
    const openCircuit = snapshot.state.openCircuits[circuitKey(circuit, target, snapshot.target)];
    return !openCircuit || agenda.due(openCircuit.retryAt);
  });
  const said = new Set(agenda.holds.map(({ code }) => code));
  const holds = [...agenda.holds, ...demand.chores.holds.filter(({ code }) => !said.has(code))];
  return { actions, deadline: agenda.deadline, holds, ...decided };
}

/** Brings the runner's ending up to date, or else takes the next step in seeing it off. */
function judge(runner: Runner, snapshot: Snapshot, agenda: Agenda): Runner {
  const amend = (changes: Partial<Runner>): Runner => {
    agenda.add({ kind: "amend-runner", runner: runner.name, changes });
    return { ...runner, ...changes };
  };
  // An ending can be withdrawn, as when a silent node comes back, until we have acted on it.
  const actedOn =
    runner.podDeletedAt !== undefined || (runner.deregisteredAt !== undefined && !hadJob(runner));
  const health = healthAt(snapshot.health, runner.target);
  const found = classify(runner, noticesFor(snapshot, runner), health.outages, snapshot.instances);
  const ending = found ?? (actedOn ? runner.ending : undefined);

  if (!same(ending, runner.ending) || (!ending && runner.retirement && hadJob(runner))) {
    return ending
      ? amend({ ending, endedAt: runner.endedAt ?? agenda.now })
      : amend({ ending, endedAt: undefined, retirement: undefined, givenUp: undefined });
  }
  const step = writeOff(runner, snapshot, agenda.now);
  if (step?.kind === "amend-runner") return amend(step.changes);
  if (step) {
    agenda.add(step);
    return runner;
  }
  checkOpenJob(runner, agenda);
  tendJobPods(runner, agenda);
  releaseShield(runner, agenda);
  if (ending) cleanUp(runner, ending, health, agenda);
  else if (runner.retirement)
    agenda.add({
      kind: runner.retirement.cause === "doomed" ? "withdraw" : "deregister",
      runner: runner.name,
    });
  return runner;
}

type Decided = Pick<Plan, "memory" | "counts" | "overflow">;

function run(
  given: Pick<Sizing, "pool" | "demand" | "share">,
  { runners, live, revived }: Record<"runners" | "live" | "revived", Runner[]>,
  snapshot: Snapshot,
  agenda: Agenda,
): Decided {
  const { pool, demand } = given;
  const { state } = snapshot;
  const template = templateHash(pool);
  const { minRunners, maxRunners } = pool.configured ?? pool;
  const digest = [template, minRunners, maxRunners].join("/");
  const changed = state.settings !== undefined && state.settings.digest !== digest;
  const settings = { digest, changedAt: changed ? agenda.now : state.settings?.changedAt };
  const settled = settings.changedAt === undefined || agenda.due(settings.changedAt + DEPLOY_OVERLAP);
  const fallingBack = isFallingBack(pool, runners, snapshot, agenda);
  const utilisationSize = utilisationTarget(pool, state.utilisationTarget, live, agenda.now);
  const sizing: Sizing = {
    ...given,
    template,
    settled,
    fallingBack,
    utilisationSize: utilisationSize?.size ?? 0,
  };

  const faults = currentFaults(snapshot.faults, runners, pool.failureWindow, agenda);
  const proof = withProof(state.limit, runners, template);
  const resetAt = state.overrides?.reset?.at ?? 0;
  const standing = standingFaults(faults, proof, template).filter(({ at }) => at > resetAt);
  const limit = withPause(proof, standing, pool, healthAt(snapshot.health, pool.target), agenda);
  const suspects = runners.filter(
    ({ ending, template: its }) =>
      ending?.kind === "unsettled" &&
      // That is also how a runner ends after its job.
      ending.cause !== "exit-0" &&
      ending.at > resetAt &&
      its === template &&
      agenda.now - ending.at < pool.failureWindow,
  );

  const counts = countRunners([...live, ...revived], snapshot, sizing, agenda.now);
  const unserved = demand.queued - (counts.supply.length - counts.busy);
  const pace =
    backoff(limit, standing, suspects.length, agenda) ?? churnPace(limit, runners, unserved, agenda);
  const handled = shrink(counts, sizing, agenda);
  const untouched = live.filter(({ name }) => !handled.has(name)).sort((a, b) => a.launchedAt - b.launchedAt);
  const assignments = assign(pool, [...untouched, ...revived], demand, agenda);
  const nodeWaits = awaitNodes(pool, untouched, runners, agenda);
  readStalledPods(untouched, agenda);
  const suspectNodes = currentSuspects(pool, runners, state, agenda.now);
  const badNodes = heeded(suspectNodes, pool.name);
  reportSuspects(badNodes, agenda);
  for (const runner of untouched) {
    tendLive(runner, pool, healthAt(snapshot.health, runner.target), nodeWaits, agenda);
    tendShield(runner, pool, assignments, demand, agenda);
  }
  const freeFallbacks = counts.supply.filter((runner) => runner.fallback && !hadJob(runner)).length;
  const forReruns = pool.fallback ? demand.reruns - freeFallbacks : 0;
  const leaving = awaitingRemoval(
    runners.filter(({ target }) => target.scope === pool.target.scope),
    snapshot,
  );
  const launched = grow(
    {
      pool,
      counts,
      pace: demand.launchesBlocked ? { ...pace, most: 0 } : pace,
      livePods: runners.filter(({ ending }) => !ending).length,
      planned: untouched.filter(({ launch }) => launch.stage === "planned"),
      awaitingRemoval: leaving,
      avoid: avoidance(runners, badNodes, snapshot, agenda.now),
      openCircuit: state.openCircuits["pod-creation"],
      assignments,
      fallbacks: fallingBack ? Infinity : forReruns,
    },
    agenda,
  );
  markSpares(counts.supply, demand.queued, agenda);
  reportShortfall(counts, sizing, agenda);
  if (settled) dropUnusedSets(pool, snapshot, agenda);
  leaveTargets(snapshot, settled, agenda);
  tendLosses(snapshot, pool.rerun !== undefined, agenda);

  const { jobLimit, overflow } = planOverflow(
    { pool, demand, counts, pace, limit, nodeWaits, snapshot },
    agenda,
  );

  const rounds = pace.backingOff ? limit.rounds + Math.sign(launched) : 0;
  const lastLaunchAt = launched > 0 ? agenda.now : limit.lastLaunchAt;
  return {
    memory: {
      limit: { ...limit, rounds, lastLaunchAt },
      settings,
      configuredAt: agenda.now,
      utilisationTarget: utilisationSize,
      suspects: suspectNodes.length > 0 ? suspectNodes : undefined,
      jobLimit,
      runnerVersion: watchVersion(state.runnerVersion, runners, template, agenda),
    },
    overflow,
    counts: {
      wanted: counts.wanted,
      supply: counts.supply.length,
      idle: live.filter(isIdle).length,
      busy: live.filter(hadJob).length,
      leaving,
      ...stalls(counts.supply, nodeWaits, snapshot, agenda.now),
      underWay: counts.supply.filter(isUnderWay).length,
      faults: standing.map(({ runner, cause, at }) => ({
        runner,
        cause,
        at,
        expiresAt: at + pool.failureWindow,
      })),
    },
  };
}

function runDown(live: readonly Runner[], snapshot: Snapshot, yields: boolean, agenda: Agenda): Decided {
  const { limit, settings, configuredAt, vacatedFor } = snapshot.state;
  drain(live, snapshot, yields, agenda);
  return {
    memory: { limit, settings, configuredAt, vacatedFor: isVacated(snapshot) ? vacatedFor : undefined },
  };
}
