import { inWords } from "../model/causes.ts";
import type { FormerTarget, Outage, System } from "../model/health.ts";
import { isLive, phaseOf } from "../model/phase.ts";
import type { Pool, Target } from "../model/pool.ts";
import type { Runner } from "../model/runner.ts";
import { isPodRemoved } from "../model/runner.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { outagesAt, placeOf } from "../observed/outages.ts";
import type { Step } from "../step.ts";
import { act, all, hold, NOTHING } from "../step.ts";
import { same } from "../util/same.ts";
import { HOUR, iso, MINUTE, type Millis } from "../util/time.ts";
import type { Transition } from "./transitions.ts";

/** A cluster or scope that a pool has left may never answer again. */
const GIVE_UP_AFTER = HOUR;
const STILL_POLLED = 2 * MINUTE;

/** What the audit cannot reach of a target, leaving out whatever the pool still uses. */
export function unreachable(target: Target, { health, target: present }: Snapshot, now: Millis): Outage[] {
  if (health.outages.length === 0) return [];
  return outagesAt(health.outages, target).filter(
    ({ system, place, to }) =>
      place !== undefined && now < to && (!present || place !== placeOf(system, present)),
  );
}

function givenUp(target: Target, snapshot: Snapshot, now: Millis): System[] {
  return unreachable(target, snapshot, now).flatMap(({ system, from }) =>
    now >= from + GIVE_UP_AFTER ? system : [],
  );
}

/** The change for a runner that is left where the audit cannot reach, if the usual steps will not do. */
export function writeOff(runner: Runner, snapshot: Snapshot, now: Millis): Transition | undefined {
  const outages = unreachable(runner.target, snapshot, now);
  if (outages.length === 0) return undefined;
  const lost = givenUp(runner.target, snapshot, now);
  const hasPods = runner.podGoneAt === undefined || runner.podLingeredAt !== undefined || runner.jobPods;
  if (lost.includes("cluster") && hasPods) return { kind: "write-off-pod", at: now };
  // Its pod is still deleted only once it cannot have a job.
  if (lost.includes("github") && (runner.deregisteredAt === undefined || runner.stateAfterStop === undefined))
    return { kind: "write-off-registration", at: now };

  const phase = phaseOf(runner);
  const mayWork =
    phase === "busy" || (phase === "idle" && !outages.some(({ system }) => system === "github"));
  return snapshot.target && isLive(runner) && !mayWork
    ? { kind: "retire", cause: "outdated", at: now }
    : undefined;
}

/** Its pod is removed and its scope is given up, so nothing more can be learned of it. */
export function isWrittenOff(runner: Runner, snapshot: Snapshot, now: Millis): boolean {
  return (
    runner.ending !== undefined &&
    isPodRemoved(runner) &&
    givenUp(runner.target, snapshot, now).includes("github")
  );
}

/** Neither its pod nor its job can be seen to end, so it must hold no slot. */
export function isOutOfSight({ target }: Runner, snapshot: Snapshot, now: Millis): boolean {
  return unreachable(target, snapshot, now).length > 1;
}

/** Forgets each former target once nothing is left there, or it has been given up. */
export function leaveTargets(snapshot: Snapshot, settled: boolean, now: Millis): Step {
  const former = (snapshot.health.formerTargets ?? []).filter(({ target }) => !same(target, snapshot.target));
  return all(
    former.flatMap((each) => [
      snapshot.target && all(unreachable(each.target, snapshot, now).map(reportUnreachable)),
      settled && forgetTarget(each, snapshot, now),
    ]),
  );
}

function reportUnreachable(outage: Outage): Step {
  return hold(
    "former-home",
    `The pool has left ${outage.place}, and cannot clean up there: ${inWords(outage)}. ` +
      `Rollcall gives up on it from ${iso(outage.from + GIVE_UP_AFTER)}.`,
  );
}

function forgetTarget({ target, empty }: FormerTarget, snapshot: Snapshot, now: Millis): Step {
  const { runners, scaleSets, target: present } = snapshot;
  if (runners.some((runner) => same(runner.target, target))) return NOTHING;
  const lost = givenUp(target, snapshot, now);
  // Only while a target is listed can its scope be given up, and its scale set with it.
  const setIsLeft =
    target.scope !== present?.scope &&
    !lost.includes("github") &&
    scaleSets.some(({ scope }) => scope === target.scope);
  // A pool that is being removed sees to the targets that it can reach as it closes.
  const isDone = !setIsLeft && (lost.length > 0 || (empty && present));
  return isDone ? act({ kind: "forget-target", target, lost }) : NOTHING;
}

/** A set goes once its pool has left it and no runner of it lives. */
export function dropUnusedSets(pool: Pool | undefined, { scaleSets, runners }: Snapshot, now: Millis): Step {
  const unused = scaleSets.filter(({ scope, report }) => {
    // A listener that polls it may have the newer configuration, and would make it again at once.
    if (pool && report && now - report.at < STILL_POLLED) return false;
    const uses = ({ target }: Pick<Pool, "target">): boolean =>
      target.source === "scale-set" && target.scope === scope;
    return !(pool && uses(pool)) && !runners.some((runner) => uses(runner) && !runner.ending);
  });
  return act(unused.map(({ scope }) => ({ kind: "drop-scale-set", scope })));
}
