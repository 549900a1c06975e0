import type { Deletion } from "../../core/model/actions.ts";
import type { Priority } from "../../clients/github/budget/budget.ts";
import { runnerRecord } from "../../core/model/history.ts";
import { withRegistration } from "../../core/observed/observation.ts";
import { placeOf, type System } from "../../core/observed/outages.ts";
import type { Home } from "../../core/model/pool.ts";
import { same } from "../../core/util/same.ts";
import { anchorName } from "../../clients/kubernetes/objects.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import type { Partition } from "../../ledger/partition.ts";
import { slots } from "../../ledger/item-keys.ts";
import { readLastLines } from "./last-lines.ts";
import type { Pass, Row } from "./pass.ts";

export async function withdraw(pass: Pass, seen: Row): Promise<void> {
  const row = seen.retirement
    ? seen
    : await pass.decide(seen, { retirement: { cause: "doomed", at: pass.now() } });
  if (row && row.launch.stage !== "planned") await deregister(pass, row, "launch");
}

export async function deregister(pass: Pass, row: Row, priority: Priority): Promise<void> {
  const { name, home } = row;
  const id =
    row.registration?.id ?? (await pass.source(home, (source) => source.find(name, undefined, priority)))?.id;
  const removed = id === undefined || (await pass.source(home, (source) => source.deregister(id, priority)));
  const at = pass.now();
  await pass.note(row, (runner) =>
    removed
      ? { ...runner, deregisteredAt: runner.deregisteredAt ?? at }
      : { ...withRegistration(runner, { id, state: "busy" }, at), removalRefusedAt: at },
  );
}

export async function deletePod(pass: Pass, seen: Row, how: Deletion): Promise<void> {
  const lastLines = await readLastLines(pass, seen);
  // Any news of the runner since the plan, a job above all, makes this write fail and stops the delete.
  const row = await pass.decide(seen, { podDeletedAt: pass.now(), podLingeredAt: undefined, lastLines });
  if (!row) return;
  const { name, home, pod } = row;
  const options = {
    preconditions: { uid: pod?.uid, resourceVersion: how === "if-unchanged" ? pod?.version : undefined },
    gracePeriodSeconds: how === "at-once" ? 0 : undefined,
  };
  // If the call fails, the pod may or may not be gone. The audit finds it lingering, and it is judged again.
  const deleted = await pass.cluster(home, (cluster) => cluster.deletePod(home.namespace, name, options));
  if (!deleted)
    await pass.note(row, (runner) => ({ ...runner, podDeletedAt: undefined, podReadAt: undefined }));
}

export async function forgetRunner(pass: Pass, row: Row): Promise<void> {
  const { ledger, runtime } = pass.services;
  const { pool } = pass.owner;
  const record = row.ending && runnerRecord(row, row.ending);
  if (record) await ledger.overwrite(slots.history(pool, record), record);
  const slot = slots.runner(pool, row.name);
  const removed = await ledger.remove(slot, row);
  pass.keep(row.name, removed ? undefined : await ledger.read(slot));
  if (removed && record?.lostMinutes) runtime.metrics.count(pool, "JobMinutesLost", record.lostMinutes);
}

/** Takes a former home off the audit's list. What `lost` names there is left as it is. */
export async function forgetHome(pass: Pass, home: Home, lost: readonly System[]): Promise<void> {
  const { ledger, runtime } = pass.services;
  const { partition, owner } = pass;
  const { pool } = owner;
  const others = (homes: readonly Home[] = []): Home[] => homes.filter((each) => !same(each, home));
  const entry = await ledger.read(slots.pool(pool));
  // Another home of the same namespace has the anchor deleted in its turn.
  const shared = others(entry?.homes).some((each) => placeOf("cluster", each) === placeOf("cluster", home));
  if (!shared && !lost.includes("cluster"))
    await pass.cluster(home, (cluster) => cluster.deleteAnchor(home.namespace, anchorName(owner)));
  if (lost.includes("github")) {
    await ledger.remove(slots.scaleSet(pool, home.scope));
    partition.scaleSets.delete(home.scope);
  }

  const listed = await ledger.update(
    slots.pool(pool),
    (known) => known && { ...known, homes: others(known.homes) },
    entry,
  );
  pass.memory.listedHomes = listed?.homes;
  partition.surroundings = await ledger.update(
    slots.surroundings(pool),
    (known) =>
      known && { ...known, formerHomes: known.formerHomes?.filter((each) => !same(each.home, home)) },
  );
  const places = lost.map((system) => placeOf(system, home)).join(" and ");
  if (lost.length > 0)
    runtime.log.warn(`Gave up on ${places}. Remove by hand whatever the pool left there`, { pool });
  else runtime.log.info("Nothing is left where the pool used to be", { pool, ...home });
}

/** The entry goes last, since it keeps the audit waking the pool until all else is gone. */
export async function removeRemains(ledger: Ledger, pool: string, { instances }: Partition): Promise<void> {
  for (const instance of instances.keys()) await ledger.remove(slots.notices(pool, instance));
  await ledger.remove(slots.surroundings(pool));
  await ledger.remove(slots.group(pool));
  await ledger.remove(slots.claim(pool));
  await ledger.remove(slots.pool(pool));
}

export async function closePool(pass: Pass): Promise<void> {
  const { ledger, runtime } = pass.services;
  const { pool } = pass.owner;
  const entry = await ledger.read(slots.pool(pool));
  for (const home of entry?.homes ?? []) {
    await pass.cluster(home, (cluster) => cluster.deleteAnchor(home.namespace, anchorName(pass.owner)));
  }

  // The order to stay uninstalled is in the pool's state.
  const { uninstall } = pass.state.orders ?? {};
  if (uninstall) {
    pass.memory.vacatedFor = uninstall.at;
    return;
  }
  await ledger.overwrite(slots.removedPool(pool), { name: pool, at: pass.now() });
  pass.closed = await ledger.remove(slots.state(pool), pass.lease.state);
  if (!pass.closed) return;
  await removeRemains(ledger, pool, pass.partition);
  runtime.log.info("The pool has drained and is removed", { pool });
}
