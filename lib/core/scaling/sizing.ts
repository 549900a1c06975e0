import { FRESH_READ } from "../lifecycle/teardown.ts";
import type { Agenda } from "../model/actions.ts";
import type { RetirementCause } from "../model/causes.ts";
import type { Pool } from "../model/pool.ts";
import { hadJob, hasStarted, isIdle, isProven, type Runner } from "../model/runner.ts";
import { noticesFor, type Snapshot } from "../model/snapshot.ts";
import { isHinted, outlastsNotReady, warningFor } from "../observed/notices.ts";
import type { Millis } from "../util/time.ts";
import type { CapShare } from "./cap.ts";
import type { Demand } from "./demand.ts";
import { FALLBACK_WINDOW } from "./fallback.ts";

/** A runner that still works, and is being replaced. On a node that is `going`, it must take no job meanwhile. */
export interface Doomed {
  runner: Runner;
  why: "going" | "hint" | "outdated" | "aged" | "fallback-over";
}

export interface RunnerCounts {
  supply: Runner[];
  doomed: Doomed[];
  busy: number;
  idle: number;
  /** What it would want with no cap across pools. */
  desired: number;
  wanted: number;
}

export interface Sizing {
  pool: Pool;
  demand: Demand;
  share: CapShare | undefined;
  template: string;
  /** False just after a deploy, while functions with the other configuration may still be running. */
  settled: boolean;
  fallingBack: boolean;
  /** The size that its busy share has brought it to, or 0. */
  utilisationSize: number;
}

/** Sorts the live runners into supply and doomed, and works out how many the pool wants. */
export function countRunners(
  live: readonly Runner[],
  snapshot: Snapshot,
  sizing: Sizing,
  now: Millis,
): RunnerCounts {
  const supply: Runner[] = [];
  const doomed: Doomed[] = [];
  for (const runner of live) {
    const doom = doomOf(runner, snapshot, sizing, now);
    if (doom) doomed.push(doom);
    else supply.push(runner);
  }
  const { pool, demand, share } = sizing;
  const busy = supply.filter(hadJob).length;
  const needed = pool.minRunners + demand.queued + busy + (demand.unnamed ?? 0);
  const desired = Math.min(pool.maxRunners ?? Infinity, Math.max(needed, sizing.utilisationSize));
  return {
    supply,
    doomed,
    busy,
    idle: supply.filter(isIdle).length,
    desired,
    wanted: Math.min(desired, share?.runners ?? Infinity),
  };
}

function doomOf(
  runner: Runner,
  snapshot: Snapshot,
  { pool, template, settled, fallingBack }: Sizing,
  now: Millis,
): Doomed | undefined {
  const notices = noticesFor(snapshot, runner);
  if (warningFor(runner, notices, now)) return { runner, why: "going" };
  // Only deregistering it can tell a spare from a runner whose job is not yet heard of, and a drain may be waiting.
  if (runner.node?.cordoned && runner.pod?.budget && !hadJob(runner)) return { runner, why: "going" };
  if ((isIdle(runner) && isHinted(runner, notices, now)) || outlastsNotReady(runner))
    return { runner, why: "hint" };
  if (runner.fallback && !fallingBack && isIdle(runner) && now - runner.launchedAt >= FALLBACK_WINDOW) {
    return { runner, why: "fallback-over" };
  }
  // One that is starting may be close to its job. It is replaced once it proves idle, or if it is stuck.
  const replaceable = isIdle(runner) || (runner.pod?.waitingReason !== undefined && !hadJob(runner));
  if (settled && replaceable && runner.template !== template) return { runner, why: "outdated" };
  const aged = isIdle(runner) && now - (runner.registration?.firstOnlineAt ?? now) >= pool.maxIdleAge;
  return aged ? { runner, why: "aged" } : undefined;
}

/** Chooses the runners to retire. Returns those that it has given a step. */
export function shrink(counts: RunnerCounts, sizing: Sizing, agenda: Agenda): Set<string> {
  const handled = new Set<string>();
  const retire = ({ name }: Runner, cause: RetirementCause): void => {
    handled.add(name);
    agenda.add({ kind: "amend-runner", runner: name, changes: { retirement: { cause, at: agenda.now } } });
  };
  const step = ({ name }: Runner, kind: "read-pod" | "read-registration" | "withdraw"): void => {
    handled.add(name);
    agenda.add({ kind, runner: name });
  };

  const { pool, demand, settled, share } = sizing;
  const urgent = share?.urgent === true;
  const { supply, busy, idle, wanted } = counts;
  const jobless = demand.queued + demand.unsure === 0;

  // Make before break. A new template or image must also prove itself before the old one's runners go.
  const proven = supply.filter((runner) => isIdle(runner) && isProven(runner)).length;
  let kept = 0;
  for (const { runner, why } of counts.doomed.filter((doomed) => !hadJob(doomed.runner))) {
    const needed =
      !jobless || kept < counts.wanted - busy - (why === "outdated" || why === "aged" ? proven : idle);
    if (why === "going") step(runner, "withdraw");
    else if (needed && isIdle(runner) && !demand.stalled.has(runner.name)) kept += 1;
    else if (needed && mayBeOnline(runner, agenda.now)) step(runner, "read-registration");
    else retire(runner, why === "hint" ? "doomed" : why);
  }

  const stalled = supply.filter((runner) => demand.stalled.has(runner.name) && isIdle(runner));
  for (const runner of stalled) retire(runner, "stalled");
  if (!(settled || urgent) || stalled.length > 0) return handled;

  let surplus = supply.length - wanted - demand.unsure;
  if (surplus <= 0) return handled;
  const unstarted = supply.filter((runner) => !hasStarted(runner) && !handled.has(runner.name));
  for (const runner of unstarted.sort(leastAdvancedFirst).slice(0, surplus)) {
    surplus -= 1;
    // Even a row that is only planned may have a pod at work, if the table was restored.
    if ((runner.podReadAt ?? 0) >= agenda.now - FRESH_READ) retire(runner, "surplus");
    else step(runner, "read-pod");
  }
  const onlineSince = (runner: Runner): Millis => runner.registration?.firstOnlineAt ?? agenda.now;
  const longestIdle = supply.filter(isIdle).sort((a, b) => onlineSince(a) - onlineSince(b));
  if (urgent) {
    const spares = longestIdle.slice(demand.queued + demand.unsure).slice(0, surplus);
    for (const runner of spares) retire(runner, "yielded");
    const unseen = supply.filter((runner) => hasStarted(runner) && mayBeOnline(runner, agenda.now));
    for (const runner of unseen.slice(0, surplus - spares.length)) step(runner, "read-registration");
    return handled;
  }
  if (!jobless) return handled;

  // Runners that are still starting cannot stand in for the warm minimum.
  const spare = Math.min(surplus, idle - Math.min(pool.minRunners, wanted - busy));
  for (const runner of longestIdle.slice(0, Math.max(0, spare))) {
    if (agenda.due(onlineSince(runner) + pool.idleGrace)) retire(runner, "surplus");
  }
  return handled;
}

/** The ledger can be a minute behind GitHub. */
function mayBeOnline({ registration, registrationReadAt = 0 }: Runner, now: Millis): boolean {
  return registration?.state === "offline" && registrationReadAt < now - FRESH_READ;
}

function leastAdvancedFirst(a: Runner, b: Runner): number {
  const progress = ({ launch, pod }: Runner): number =>
    Number(launch.stage !== "planned") +
    Number(launch.stage === "launched") +
    Number(pod?.node !== undefined && !pod.waitingReason);
  return progress(a) - progress(b) || b.launchedAt - a.launchedAt;
}
