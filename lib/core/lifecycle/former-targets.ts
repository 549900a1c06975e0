import type { Action, Agenda } from "../model/actions.ts";
import { inWords } from "../model/causes.ts";
import type { Target } from "../model/pool.ts";
import { hadJob, isIdle, type Runner } from "../model/runner.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { type Outage, outagesAt, placeOf, type System } from "../observed/outages.ts";
import { same } from "../util/same.ts";
import { HOUR, iso, type Millis } from "../util/time.ts";

/** A cluster or scope that a pool has left may never answer again. */
const GIVE_UP_AFTER = HOUR;

/** Where a pool has had runners, and is no longer configured to. */
export interface FormerTarget {
  target: Target;
  /** The last audit found no row, pod or registration of the pool there. */
  empty?: boolean;
}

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

/** The step for a runner that is left where the audit cannot reach, if the usual ones will not do. */
export function writeOff(runner: Runner, snapshot: Snapshot, now: Millis): Action | undefined {
  const { name, target, ending, retirement, podGoneAt, podDeletedAt } = runner;
  const outages = unreachable(target, snapshot, now);
  if (outages.length === 0) return undefined;
  const amend = (changes: Partial<Runner>): Action => ({ kind: "amend-runner", runner: name, changes });
  const lost = givenUp(target, snapshot, now);

  if (
    lost.includes("cluster") &&
    (podGoneAt === undefined || runner.podLingeredAt !== undefined || runner.jobPods)
  )
    return amend({ podGoneAt: podGoneAt ?? now, podLingeredAt: undefined, jobPods: undefined });
  if (lost.includes("github")) {
    // Its pod is still deleted only once it cannot have a job.
    if (runner.deregisteredAt === undefined || runner.stateAfterStop === undefined)
      return amend({
        deregisteredAt: runner.deregisteredAt ?? now,
        stateAfterStop: runner.stateAfterStop ?? "gone",
      });
    if (ending && (podGoneAt ?? podDeletedAt) !== undefined) return { kind: "forget-runner", runner: name };
  }
  const mayTakeJob = isIdle(runner) && !outages.some(({ system }) => system === "github");
  return snapshot.target && !ending && !retirement && !hadJob(runner) && !mayTakeJob
    ? amend({ retirement: { cause: "outdated", at: now } })
    : undefined;
}

/** Neither its pod nor its job can be seen to end, so it must hold no slot. */
export function isOutOfSight({ target }: Runner, snapshot: Snapshot, now: Millis): boolean {
  return unreachable(target, snapshot, now).length > 1;
}

/** Forgets each former target once nothing is left there, or it has been given up. */
export function leaveTargets(snapshot: Snapshot, settled: boolean, agenda: Agenda): void {
  const { health, runners, scaleSets, target: present } = snapshot;
  for (const { target, empty } of health.formerTargets ?? []) {
    if (same(target, present)) continue;
    for (const outage of present ? unreachable(target, snapshot, agenda.now) : []) {
      agenda.hold(
        "former-home",
        `The pool has left ${outage.place}, and cannot clean up there: ${inWords(outage)}. ` +
          `Rollcall gives up on it from ${iso(outage.from + GIVE_UP_AFTER)}.`,
      );
    }
    if (!settled || runners.some((runner) => same(runner.target, target))) continue;
    const lost = givenUp(target, snapshot, agenda.now);
    // Only while a target is listed can its scope be given up, and its scale set with it.
    const setIsLeft =
      target.scope !== present?.scope &&
      !lost.includes("github") &&
      scaleSets.some(({ scope }) => scope === target.scope);
    // A pool that is being removed sees to the targets that it can reach as it closes.
    if (!setIsLeft && (lost.length > 0 || (empty && present)))
      agenda.add({ kind: "forget-target", target, lost });
  }
}
