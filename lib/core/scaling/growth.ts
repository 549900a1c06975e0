import type { Pace } from "../failures/limit.ts";
import type { Assignments } from "../lifecycle/shield.ts";
import type { Agenda } from "../model/actions.ts";
import type { Pool } from "../model/pool.ts";
import { hasStarted, type Runner } from "../model/runner.ts";
import type { OpenCircuit, Snapshot } from "../model/snapshot.ts";
import { MINUTE } from "../util/time.ts";
import type { Avoidance } from "./avoidance.ts";
import type { RunnerCounts } from "./sizing.ts";

const HINT_IMMUNITY = 30 * MINUTE;
/** A larger burst is launched over several plans, between which the ledger is read again. */
const LAUNCHES_PER_PLAN = 500;

export interface Growth {
  pool: Pool;
  counts: RunnerCounts;
  /** Runners that have not ended, retiring and doomed ones included. */
  livePods: number;
  awaitingRemoval: number;
  /** Rows whose pod has yet to be created. */
  planned: readonly Runner[];
  pace: Pace;
  avoid: Avoidance;
  openCircuit: OpenCircuit | undefined;
  assignments: Assignments;
  /** How many of the new runners are to use the fallback template. */
  fallbacks: number;
}

/** Launches what the pool lacks. Returns how many runners that is. */
export function grow(
  {
    pool,
    counts,
    livePods,
    awaitingRemoval,
    planned,
    pace,
    avoid,
    openCircuit,
    assignments,
    fallbacks,
  }: Growth,
  agenda: Agenda,
): number {
  if (openCircuit && !agenda.due(openCircuit.retryAt)) return 0;
  // After a refusal, one pod finds out whether the way is clear.
  const retries = openCircuit ? planned.slice(0, 1) : planned;
  for (const { name } of retries)
    agenda.add({ kind: "create-pod", runner: name, avoid, shielded: assignments.runners.has(name) });

  const lacking = counts.wanted - counts.supply.length;
  const room = 2 * (pool.maxRunners ?? Infinity) - livePods;
  if (lacking > 0 && room <= 0) {
    agenda.hold(
      "too-many-pods",
      "Runners that are being replaced already make twice maxRunners. New ones follow as they go.",
    );
  }
  const free = (pool.maxRunners ?? Infinity) - counts.supply.length - awaitingRemoval;
  const launches = Math.min(
    lacking,
    free,
    room,
    pace.most,
    openCircuit ? 1 - retries.length : LAUNCHES_PER_PLAN,
  );
  if (launches <= 0 || !agenda.due(pace.notBefore)) return 0;

  const hinted = counts.doomed.some(({ why }) => why === "hint");
  for (let index = 0; index < launches; index++) {
    const ignoresHintsUntil = hinted ? agenda.now + HINT_IMMUNITY : undefined;
    const fallback = index < fallbacks || undefined;
    agenda.add({
      kind: "launch",
      at: agenda.now,
      avoid,
      shielded: index < assignments.unserved,
      fallback,
      ignoresHintsUntil,
    });
  }
  return launches;
}

/** Runners that we have let go and GitHub or the cluster has not. Their removal is tried before their places are filled. */
export function awaitingRemoval(runners: readonly Runner[], { state: { openCircuits } }: Snapshot): number {
  return runners.filter((runner) => {
    const spare = ["surplus", "yielded", "stalled"].includes(runner.retirement?.cause ?? "");
    if (runner.launch.stage !== "launched")
      return (
        spare &&
        !openCircuits.cluster &&
        !openCircuits.github &&
        !hasStarted(runner) &&
        (runner.podDeletedAt ?? runner.podGoneAt) === undefined
      );
    return (
      (spare || runner.givenUp) &&
      !openCircuits.github &&
      runner.registration?.state !== "gone" &&
      (runner.deregisteredAt ?? runner.removalRefusedAt ?? runner.job) === undefined
    );
  }).length;
}
