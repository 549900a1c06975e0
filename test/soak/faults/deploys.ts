import type { FunctionName } from "../../../infra/bundle.ts";
import { MINUTE, type Millis, SECOND } from "../../../lib/core/util/time.ts";
import type { Dice } from "../dice.ts";
import { sumOfMinimums } from "../fleet.ts";
import { CLUSTERS, type PoolSetup } from "../setup.ts";
import type { Trial } from "../trial.ts";
import type { FaultKind } from "./kinds.ts";

const FUNCTIONS: FunctionName[] = ["webhook", "interruption", "audit", "reconciler", "listener"];
export const LONGEST_OVERLAP = 2 * MINUTE;

/** Changes bounds and templates, may add a pool, and may take it all back. */
export function deploy(trial: Trial, dice: Dice, rollBackAfter: Millis | undefined): void {
  const pools: Record<string, PoolSetup> = structuredClone(trial.setup.pools);
  for (const [name, pool] of Object.entries(pools)) {
    if (name === trial.setup.deserted) continue;
    if (dice.chance(0.5)) pool.minRunners = dice.between(0, 3);
    if (pool.maxRunners !== undefined && dice.chance(0.5)) pool.maxRunners += dice.between(1, 10);
    if (dice.chance(0.5)) pool.template.metadata = { annotations: { release: "next" } };
    if (pool.lookAhead && dice.chance(0.3)) pool.lookAhead = false;
    if (trial.setup.sources === "mixed" && dice.chance(0.4))
      pool.source = pool.source === "webhook" ? "scale-set" : "webhook";
  }
  for (const pool of Object.values(pools)) {
    if (pool.overflowTo && pools[pool.overflowTo]?.source !== pool.source) pool.overflowTo = undefined;
  }
  const model = dice.pick(Object.values(pools));
  if (dice.chance(0.4)) pools.canary = { ...model, labels: [], minRunners: 2, overflowTo: undefined };
  // A configuration whose minimums do not fit in the cap is refused.
  for (const pool of Object.values(pools)) {
    const excess = sumOfMinimums(pools) - (trial.setup.maxRunners ?? Infinity);
    pool.minRunners -= Math.min(pool.minRunners, Math.max(0, excess));
  }
  rollOut(trial, dice, "config deploy", pools);
  if (rollBackAfter !== undefined)
    trial.after(rollBackAfter, () => rollOut(trial, dice, "config rollback", trial.setup.pools));
}

/** For up to two minutes, some functions' warm containers keep the other configuration. */
function rollOut(trial: Trial, dice: Dice, kind: FaultKind, pools: Record<string, PoolSetup>): void {
  const { world } = trial;
  trial.pools = pools;
  const first = dice.some(FUNCTIONS, 0.4);
  const overlap = dice.between(10 * SECOND, LONGEST_OVERLAP);
  trial.fire(kind, `${first.join(" ")} now, the rest after ${overlap} ms: ${JSON.stringify(trial.config)}`);
  trial.hinder("launching", overlap);
  world.deploy(trial.config, first);
  trial.emit("deploy");
  trial.after(overlap, () => {
    world.host.deploy(world.host.deployment);
    trial.emit("deploy");
  });
}

/** Moves one pool to another cluster or namespace. */
export function movePool(trial: Trial, dice: Dice, what: "cluster" | "namespace"): void {
  if (hasLostTable(trial)) return;
  const name = dice.pick(Object.keys(trial.setup.pools));
  const to = what === "cluster" ? { cluster: CLUSTERS.next } : { namespace: "runners-next" };
  trial.moves.set(name, { ...trial.moves.get(name), ...to });
  rollOut(trial, dice, `move ${what}`, trial.pools);
}

/** Moves every pool. The old cluster is then deleted, with whatever still runs there. */
export function leaveCluster(trial: Trial, dice: Dice, deletedAfter: Millis): void {
  if (hasLostTable(trial)) return;
  trial.cluster = CLUSTERS.next;
  rollOut(trial, dice, "move all", trial.pools);
  trial.after(deletedAfter, () => {
    const { clusters } = trial.world;
    const left = clusters.named(CLUSTERS.old).pods.filter(({ foreign }) => !foreign);
    trial.fire("kubernetes gone", `${CLUSTERS.old} with ${left.map(({ name }) => name).join(" ")}`);
    clusters.destroy(CLUSTERS.old);
  });
}

/** See the allowance in `replaceTable`. */
function hasLostTable({ fired }: Trial): boolean {
  return fired.has("table lost") || fired.has("table restored");
}
