import { MINUTE, type Millis, SECOND } from "../../../lib/core/util/time.ts";
import type { Item } from "../../../lib/runtime/store.ts";
import { sandboxCredentials } from "../../../lib/sandbox/credentials.ts";
import type { Dice } from "../dice.ts";
import type { Trial } from "../trial.ts";

const NEW_ACCOUNT = 10;
const TTL_SWEEP = 10 * MINUTE;

/** GitHub and Secrets Manager are changed up to a minute apart, in either order. */
export function rotate(trial: Trial, dice: Dice, what: "app-key" | "webhook-secret" | "cluster-token"): void {
  const { github, clusters, secrets } = trial.world;
  trial.fire(`rotate ${what}`, "begins");
  trial.hinder("seeing", 2 * MINUTE);
  if (what === "cluster-token") {
    for (const cluster of clusters.all) cluster.rotateToken();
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

export function loseTable(trial: Trial): void {
  replaceTable(trial, "lost", []);
}

export function restoreTableAfter(trial: Trial, age: Millis): void {
  const copy = trial.world.ledger.items();
  trial.note("the table is copied");
  trial.after(age, () => replaceTable(trial, "restored", copy));
}

function replaceTable(trial: Trial, how: "lost" | "restored", items: Item[]): void {
  // Allowance: only the table knows where a pool used to be, so no seed both moves a pool and loses that.
  if (trial.hasMoved) return;
  trial.fire(`table ${how}`, `${items.length} items remain`);
  trial.world.ledger.replaceAll(items);
  for (const { name, id } of trial.world.github.scaleSets.list())
    if (!items.some((item) => item.sk.startsWith("scale-set#") && item.id === id))
      trial.forgottenSets.add(name);
  trial.hinder("running", MINUTE);
  trial.emit("forgotten");
}

/** Gives one field of one item a value of the wrong type, as an edit by hand might. */
export function damageItem(trial: Trial, dice: Dice): void {
  const { ledger } = trial.world;
  const kindOf = ({ pk, sk }: Item): string =>
    (pk.startsWith("pool#") || pk === "shared" ? sk : pk).replace(/#.*/, "");
  // The same allowance as for a lost table. No handler reads the history.
  const spared = trial.hasMoved ? ["history", "pools"] : ["history"];
  const items = ledger.items().filter((item) => !spared.includes(kindOf(item)));
  if (items.length === 0) return;
  const kind = dice.pick([...new Set(items.map(kindOf))]);
  const item = dice.pick(items.filter((each) => kindOf(each) === kind));
  const field = dice.pick(Object.keys(item).filter((key) => !["pk", "sk", "schema", "ttl"].includes(key)));
  const value = typeof item[field] === "string" ? [7] : "oops";
  trial.fire("table damaged", `${item.pk}/${item.sk}: ${field} is now ${JSON.stringify(value)}`);
  void ledger.put({ ...item, rev: `edited-${trial.now}`, [field]: value }, "any");
  trial.hinder("running", MINUTE);
  trial.emit("forgotten", `${item.pk}/${item.sk}`);
}

/** The account's other functions leave Rollcall as many invocations as a new account has in all. */
export function crowdAccount(trial: Trial, duration: Millis): void {
  const { concurrency } = trial.world.host;
  let taken = 0;
  while (concurrency.take()) taken++;
  const release = (count: number): void => {
    for (let left = count; left > 0; left--) concurrency.release();
  };
  release(NEW_ACCOUNT);
  const { throttled } = concurrency;
  // A webhook that is throttled is lost until it is replayed.
  trial.hinder("seeing", duration + MINUTE);
  trial.after(duration, () => {
    release(taken - NEW_ACCOUNT);
    if (concurrency.throttled > throttled)
      trial.fire("throttle lambda", `${concurrency.throttled - throttled} times`);
  });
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
