import { isKnownJobless } from "../lifecycle/deadlines.ts";
import type { Agenda } from "../model/actions.ts";
import { inWords } from "../model/causes.ts";
import type { Pool } from "../model/pool.ts";
import { hadJob, isProven, mayHideJob, type Runner } from "../model/runner.ts";
import type { DependencyHealth, Fault, LimitState } from "../model/snapshot.ts";
import { count } from "../util/text.ts";
import { doubling, iso, latest, MINUTE, type Millis, SECOND } from "../util/time.ts";

/** Long enough for a late notice to clear a fault before it can pause the pool. */
const FAULT_MATURITY = MINUTE;
export const ROUND_SIZE = 10;

/** How many runners may be launched, and from when. */
export interface Pace {
  most: number;
  notBefore: Millis;
  backingOff: boolean;
}

/** A runner's present ending outranks its stored fault record, which is brought into line. */
export function currentFaults(
  stored: readonly Fault[],
  runners: readonly Runner[],
  window: Millis,
  agenda: Agenda,
): Fault[] {
  const faults = new Map(stored.map((fault) => [fault.runner, fault]));
  for (const runner of runners) {
    const fault = faultOf(runner);
    const known = faults.get(runner.name);
    const isNew = fault && (!known || (fault.lastLines && !known.lastLines));
    if (isNew && agenda.now - fault.at < window) {
      const recorded = { ...fault, ...known, lastLines: fault.lastLines };
      faults.set(runner.name, recorded);
      agenda.add({ kind: "record-fault", fault: recorded });
    } else if (!fault && faults.delete(runner.name)) {
      agenda.add({ kind: "forget-fault", runner: runner.name });
    }
  }
  // DynamoDB deletes expired items days late, so age is checked here.
  return [...faults.values()].filter((fault) => agenda.now - fault.at < window).sort((a, b) => a.at - b.at);
}

function faultOf(runner: Runner): Fault | undefined {
  const { ending, launchedAt, template } = runner;
  if (ending?.kind !== "fault") return undefined;
  const { cause, detail, at } = ending;
  const where = {
    node: runner.pod?.node,
    instance: runner.node?.instance,
  };
  return {
    runner: runner.name,
    cause,
    detail,
    at,
    launchedAt,
    template,
    wasProven: isProven(runner),
    doubted: mayHideJob(runner) || undefined,
    lastLines: runner.lastLines,
    ...where,
  };
}

export function withProof(limit: LimitState, runners: readonly Runner[], template: string): LimitState {
  let { provenLaunch, workedLaunch, lastLaunchAt } = limit;
  for (const runner of runners) {
    if (runner.template !== template) continue;
    lastLaunchAt = latest(runner.launchedAt, lastLaunchAt);
    if (isProven(runner)) provenLaunch = latest(runner.launchedAt, provenLaunch);
    if (hadJob(runner)) workedLaunch = latest(runner.launchedAt, workedLaunch);
  }
  return { ...limit, provenLaunch, workedLaunch, lastLaunchAt };
}

/** The faults that count now, oldest first. Timeouts on one node count once. */
export function standingFaults(faults: readonly Fault[], limit: LimitState, template: string): Fault[] {
  const timedOutNodes = new Set<string>();
  return faults.filter((fault) => {
    const cleared = fault.wasProven
      ? fault.launchedAt < (limit.workedLaunch ?? -Infinity)
      : fault.launchedAt <= (limit.provenLaunch ?? -Infinity);
    if (cleared || fault.template !== template) return false;
    if (fault.cause !== "start-timeout" || fault.node === undefined) return true;
    return !timedOutNodes.has(fault.node) && Boolean(timedOutNodes.add(fault.node));
  });
}

export function withPause(
  limit: LimitState,
  standing: readonly Fault[],
  pool: Pool,
  health: DependencyHealth,
  agenda: Agenda,
): LimitState {
  const newest = standing.at(-1);
  if (!newest || pool.failureLimit === undefined) return { ...limit, pausedSince: undefined };
  const certain = standing.filter(({ doubted, at }) => !doubted || isKnownJobless(at, health));
  const decisive = certain[pool.failureLimit - 1];
  const reached = decisive !== undefined && agenda.due(decisive.at + FAULT_MATURITY);
  const pausedSince = limit.pausedSince ?? (reached ? agenda.now : undefined);
  if (pausedSince !== undefined) {
    const expiry = newest.at + pool.failureWindow;
    agenda.due(expiry);
    agenda.hold(
      "paused",
      `Paused after ${count(standing.length, "fault")}, the last because ${inWords(newest)}. It launches one probe at a time, and resumes when one works, the template changes or the faults expire at ${iso(expiry)}.`,
    );
  }
  return { ...limit, pausedSince };
}

/** `suspects` are endings that may yet prove to be faults. They count for backoff only. */
export function backoff(
  limit: LimitState,
  standing: readonly Fault[],
  suspects: number,
  agenda: Agenda,
): Pace | undefined {
  const paused = limit.pausedSince !== undefined;
  const strikes = standing.length + suspects;
  if (!(paused || strikes >= 2 || (strikes === 1 && limit.rounds > 0))) return undefined;
  const newest = standing.at(-1);
  if (!paused) {
    const reasons = [
      newest && `${count(standing.length, "fault")}, the last because ${inWords(newest)}`,
      suspects > 0 && `${count(suspects, "early exit")} that GitHub has yet to explain`,
    ];
    agenda.hold("backing-off", `Launching more slowly after ${reasons.filter(Boolean).join(", and ")}.`);
  }
  const notBefore = (limit.lastLaunchAt ?? 0) + doubling(10 * SECOND, limit.rounds + 1, 5 * MINUTE);
  return { most: paused ? 1 : ROUND_SIZE, notBefore, backingOff: true };
}
