import type { Owner } from "../../clients/kubernetes/objects.ts";
import { scaleSetMark } from "../../core/model/names.ts";
import { firstLabel, type Pool, usesScaleSet } from "../../core/model/pool.ts";
import type { ScaleSet } from "../../core/model/scale-set.ts";
import type { Millis } from "../../core/util/time.ts";
import { MINUTE } from "../../core/util/time.ts";
import { itemKeys } from "../../ledger/item-keys.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import type { Partition } from "../../ledger/partition.ts";
import { keepRow } from "../../ledger/partition.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import type { Connections } from "../connections.ts";
import { isMissing, unless } from "./protocol/actions-service.ts";
import { SetSession } from "./protocol/session.ts";
import { groupIdOf } from "./provision.ts";

/** Time for a session of our own to be stored, or to lapse. */
const PATIENCE = 2 * MINUTE;

/** What this needs of the reconciler's pass. */
interface Pass {
  services: { runtime: Runtime; ledger: Ledger; connections: Connections };
  owner: Owner;
  partition: Partition;
  lease: { cover(): Promise<void> };
  now(): Millis;
}

/** A set that was adopted, or that someone else now polls, is only let go of. */
export async function dropScaleSet(pass: Pass, scope: string): Promise<void> {
  const { ledger, runtime } = pass.services;
  const { pool } = pass.owner;
  const set = pass.partition.scaleSets.get(scope);
  if (set?.origin === "created" && !(await hasHeir(pass, set))) {
    const { takenSince = pass.now() } = set;
    if (await deleteSet(pass, set)) runtime.log.info("Deleted the pool's scale set", { pool, scope });
    else if (pass.now() - takenSince < PATIENCE) {
      await amend(pass, scope, { takenSince });
      throw new TransientError("github-refused", "the scale set is still in use");
    } else runtime.log.warn("Left the pool's scale set, which is in other hands", { pool, scope });
  }
  const itemKey = itemKeys.scaleSet(pool, scope);
  const removed = await ledger.remove(itemKey, pass.partition.scaleSets.get(scope));
  keepRow(pass.partition.scaleSets, scope, removed ? undefined : await ledger.read(itemKey));
}

/**
 * For a webhook pool whose runners get no job. If the table was lost while the pool left its scale set, that set still
 * holds jobs, and nothing knows of it. With an item again, it is dropped like any other. True if there is one.
 */
export async function findForgottenSet(pass: Pass, pool: Pool): Promise<boolean> {
  const { ledger, runtime, connections } = pass.services;
  const { scope } = pool.target;
  const name = firstLabel(pool);
  const isInUse = runtime.deployment.pools.some(
    (other) =>
      usesScaleSet(other) &&
      other.target.scope === scope &&
      firstLabel(other).toLowerCase() === name.toLowerCase(),
  );
  if (isInUse || pass.partition.scaleSets.has(scope)) return false;
  const set: ScaleSet = { scope, origin: "created", listener: "", name };
  try {
    const groupId = await groupIdOf(connections.scaleSets(scope).sets, pool);
    set.id = await findCreated(pass, { ...set, groupId });
  } catch (error) {
    // Not every GitHub has scale sets. It is asked again when the job is next parked.
    if (!(error instanceof TransientError)) throw error;
  }
  if (set.id === undefined) return false;
  const stored = await ledger.update(itemKeys.scaleSet(pool.name, scope), (known) => known ?? set);
  keepRow(pass.partition.scaleSets, scope, stored);
  return true;
}

/** A pool that is renamed, and keeps its runsOn, goes on with the set of its old name. */
async function hasHeir({ services, owner }: Pass, { scope, id }: ScaleSet): Promise<boolean> {
  const others = services.runtime.deployment.pools.filter(
    (pool) => usesScaleSet(pool) && pool.target.scope === scope && pool.name !== owner.pool,
  );
  const sets = await Promise.all(
    others.map(({ name }) => services.ledger.read(itemKeys.scaleSet(name, scope))),
  );
  return id !== undefined && sets.some((set) => set?.id === id);
}

/** False if it is being created, or another session is open on it. */
async function deleteSet(pass: Pass, set: ScaleSet): Promise<boolean> {
  const { scope, session } = set;
  const id = set.id ?? (await findCreated(pass, set));
  if (id === undefined) return false;
  const { sets } = pass.services.connections.scaleSets(scope);
  // A try that fails may leave a session of its own open, so the wait for another's to end begins again.
  await amend(pass, scope, { takenSince: undefined });
  await pass.lease.cover();
  const ours = await SetSession.take(sets.service, id, session?.id, "rollcall").then(
    (taken) => taken ?? false,
    unless(isMissing),
  );
  if (!ours) return ours === undefined;
  // GitHub refuses while it counts a job as running, and the next try must not take this session for another's.
  await amend(pass, scope, { session: { id: ours.id } });
  await pass.lease.cover();
  await sets.remove(id);
  return true;
}

/** The listener that created it may have stopped before it stored the id. */
async function findCreated(
  { services, owner, lease }: Pass,
  { scope, groupId, name = owner.pool }: ScaleSet,
): Promise<number | undefined> {
  if (groupId === undefined) return undefined;
  await lease.cover();
  const found = await services.connections.scaleSets(scope).sets.find({ name, groupId, labels: [] });
  return found?.labels.includes(scaleSetMark(owner.deploymentId)) ? found.id : undefined;
}

/** Leaves the item be if a listener has written it meanwhile. */
async function amend(pass: Pass, scope: string, changes: Partial<ScaleSet>): Promise<void> {
  const { scaleSets } = pass.partition;
  const seen = scaleSets.get(scope);
  const itemKey = itemKeys.scaleSet(pass.owner.pool, scope);
  const written = seen && (await pass.services.ledger.replace(itemKey, seen, { ...seen, ...changes }));
  if (written) scaleSets.set(scope, written);
}
