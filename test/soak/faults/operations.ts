import { MINUTE, type Millis, SECOND } from "../../../lib/core/time.ts";
import type { Item } from "../../../lib/ledger/store.ts";
import { sandboxCredentials } from "../../../lib/sandbox/credentials.ts";
import type { FunctionName } from "../../../lib/sandbox/lambda.ts";
import type { Dice } from "../dice.ts";
import { DEPLOYED_MINIMUM } from "../fleet.ts";
import type { PoolSetup } from "../setup.ts";
import type { Trial } from "../trial.ts";

const FUNCTIONS: FunctionName[] = ["webhook", "interruption", "audit", "reconciler", "listener"];
const TTL_SWEEP = 10 * MINUTE;

/** GitHub and Secrets Manager are changed up to a minute apart, in either order. */
export function rotate(trial: Trial, dice: Dice, what: "app-key" | "webhook-secret" | "cluster-token"): void {
  const { github, cluster, secrets } = trial.world;
  trial.fire(`rotate ${what}`, "begins");
  trial.hinder("seeing", 2 * MINUTE);
  if (what === "cluster-token") {
    cluster.rotateToken();
    return;
  }
  const next = sandboxCredentials(1);
  const name = what === "app-key" ? "app" : "webhook";
  trial.after(dice.between(0, MINUTE), () => {
    secrets[name] = next.secrets[name];
  });
  trial.after(dice.between(0, MINUTE), () => {
    if (what === "app-key") github.rotateKey(next.github.app.publicKey);
    else github.rotateWebhookSecret(next.github.webhookSecret);
  });
}

/** Changes bounds and templates, may add a pool, and may take it all back. */
export function deploy(trial: Trial, dice: Dice, rollBackAfter: Millis | undefined): void {
  const pools: Record<string, PoolSetup> = structuredClone(trial.setup.pools);
  for (const [name, pool] of Object.entries(pools)) {
    if (name === trial.setup.deserted) continue;
    if (dice.chance(0.5)) pool.minRunners = dice.between(0, DEPLOYED_MINIMUM.most);
    if (pool.maxRunners !== undefined && dice.chance(0.5)) pool.maxRunners += dice.between(1, 10);
    if (dice.chance(0.5)) pool.template.metadata = { annotations: { release: "next" } };
    if (trial.setup.sources === "mixed" && dice.chance(0.4))
      pool.source = pool.source === "webhook" ? "scale-set" : "webhook";
  }
  for (const pool of Object.values(pools)) {
    if (pool.overflowTo && pools[pool.overflowTo]?.source !== pool.source) pool.overflowTo = undefined;
  }
  const model = dice.pick(Object.values(pools));
  if (dice.chance(0.4))
    pools.canary = { ...model, labels: [], minRunners: DEPLOYED_MINIMUM.canary, overflowTo: undefined };
  rollOut(trial, dice, "deploy", pools);
  if (rollBackAfter !== undefined)
    trial.after(rollBackAfter, () => rollOut(trial, dice, "rollback", trial.setup.pools));
}

/** For up to two minutes, some functions' warm containers keep the other configuration. */
function rollOut(
  trial: Trial,
  dice: Dice,
  kind: "deploy" | "rollback",
  pools: Record<string, PoolSetup>,
): void {
  const { world } = trial;
  const first = dice.some(FUNCTIONS, 0.4);
  const overlap = dice.between(10 * SECOND, 2 * MINUTE);
  trial.fire(
    `config ${kind}`,
    `${first.join(" ")} now, the rest after ${overlap} ms: ${JSON.stringify(pools)}`,
  );
  trial.hinder("launching", overlap);
  world.deploy({ pools, maxRunners: trial.setup.maxRunners }, first);
  trial.emit("deploy");
  trial.after(overlap, () => {
    world.host.deploy(world.host.deployment);
    trial.emit("deploy");
  });
}

export function loseTable(trial: Trial): void {
  replaceTable(trial, "lost", []);
}

export function restoreTableAfter(trial: Trial, age: Millis): void {
  const copy = trial.world.ledger.items();
  trial.note("the table is copied");
  trial.after(age, () => replaceTable(trial, "restored", copy));
}

function replaceTable(trial: Trial, how: "lost" | "restored", items: Item[]): void {
  trial.fire(`table ${how}`, `${items.length} items remain`);
  trial.world.ledger.replaceAll(items);
  for (const { name, id } of trial.world.github.scaleSets.list())
    if (!items.some((item) => item.sk.startsWith("scale-set#") && item.id === id))
      trial.forgottenSets.add(name);
  trial.hinder("running", MINUTE);
  trial.emit("table-replaced");
}

/** Deletes expired items, each at least `lateness` after its time. */
export function expireItems(trial: Trial, lateness: Millis): void {
  const { ledger } = trial.world;
  trial.after(TTL_SWEEP, () => {
    for (const item of ledger.items()) {
      if (item.ttl === undefined || item.ttl * SECOND + lateness > trial.now) continue;
      trial.fire("table ttl", `${item.pk}/${item.sk}`);
      void ledger.delete(item, "any");
    }
    expireItems(trial, lateness);
  });
}
