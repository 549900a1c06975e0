import type { Agenda, Avoidance } from "./agenda.ts";
import type { Pace } from "./limit.ts";
import type { Pool } from "./pool.ts";
import type { Runner } from "./runner.ts";
import type { Census } from "./sizing.ts";
import type { Fault, Obstacle } from "./snapshot.ts";
import { MINUTE } from "./time.ts";

const HINT_IMMUNITY = 30 * MINUTE;
const MOST_AVOIDED = 50;
/** A larger burst is launched over several plans, between which the ledger is read again. */
const LAUNCHES_PER_PLAN = 500;

export interface Growth {
  pool: Pool;
  census: Census;
  /** Runners that have not ended, retiring and doomed ones included. */
  livePods: number;
  /** Rows whose pod has yet to be created. */
  planned: readonly Runner[];
  pace: Pace;
  avoid: Avoidance;
  obstacle: Obstacle | undefined;
}

/** Launches what the pool lacks. Returns how many runners that is. */
export function grow(
  { pool, census, livePods, planned, pace, avoid, obstacle }: Growth,
  agenda: Agenda,
): number {
  if (obstacle && !agenda.due(obstacle.retryAt)) return 0;
  // After a refusal, one pod finds out whether the way is clear.
  const retries = obstacle ? planned.slice(0, 1) : planned;
  for (const { name } of retries) agenda.add({ kind: "create-pod", runner: name, avoid });

  const lacking = census.wanted - census.supply.length;
  const room = 2 * (pool.maxRunners ?? Infinity) - livePods;
  if (lacking > 0 && room <= 0) {
    agenda.hold(
      "too-many-pods",
      "Runners that are being replaced already make twice maxRunners. New ones follow as they go.",
    );
  }
  const launches = Math.min(lacking, room, pace.most, obstacle ? 1 - retries.length : LAUNCHES_PER_PLAN);
  if (launches <= 0 || !agenda.due(pace.notBefore)) return 0;

  const hinted = census.doomed.filter(({ why }) => why === "hint").length;
  for (let index = 0; index < launches; index++) {
    const ignoresHintsUntil = index < hinted ? agenda.now + HINT_IMMUNITY : undefined;
    agenda.add({ kind: "launch", at: agenda.now, avoid, ignoresHintsUntil });
  }
  return launches;
}

/** The nodes that are going or have timed a runner out, unless avoiding them has just left a pod with none. */
export function avoidance(census: Census, faults: readonly Fault[], runners: readonly Runner[]): Avoidance {
  if (runners.some(({ givenUp }) => givenUp?.kind === "waiting" && givenUp.cause === "avoided-nodes")) {
    return { nodes: [], runners: [] };
  }
  const suspects = [
    ...faults.filter(({ cause }) => cause === "start-timeout"),
    ...census.doomed
      .filter(({ why }) => why !== "outdated")
      .map(({ runner }) => ({
        runner: runner.name,
        node: runner.pod?.node,
        karpenter: runner.node?.karpenter,
      })),
  ].slice(-MOST_AVOIDED);
  return {
    nodes: [...new Set(suspects.flatMap(({ node, karpenter }) => (node && !karpenter ? [node] : [])))],
    runners: suspects.filter(({ karpenter }) => karpenter).map(({ runner }) => runner),
  };
}
