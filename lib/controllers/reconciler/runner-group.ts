import type { KnownGroup } from "../../core/model/demand.ts";
import { type Pool, usesScaleSet } from "../../core/model/pool.ts";
import { duringOutage, outagesAt } from "../../core/observed/outages.ts";
import { groupKey, groupReadPeriod } from "../../core/scaling/runner-group.ts";
import { same } from "../../core/util/same.ts";
import { itemKeys } from "../../ledger/item-keys.ts";
import type { Stored } from "../../ledger/ledger.ts";
import type { Partition } from "../../ledger/partition.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import type { Pass, Services } from "./pass.ts";

/** Reads a pool's runner group into the ledger, and wakes the pool if it has changed. */
export async function readGroup(
  { ledger, connections, runtime }: Services,
  pool: Pool,
  stored: KnownGroup | undefined,
): Promise<Stored<KnownGroup>> {
  const key = groupKey(pool);
  const known = stored?.key === key ? stored : undefined;
  const readAt = runtime.clock.now();
  const before = { public: known?.public, only: known?.only, refusal: known?.refusal };
  const access = await connections
    .source(pool.target)
    .groupAccess(pool.runnerGroup)
    .catch((error: unknown) => {
      if (!(error instanceof TransientError)) throw error;
      if (error.failure.cause === "github-refused") return { refusal: error.failure.detail };
      // An outage changes nothing about the group.
      runtime.log.warn(`Reading the runner group was put off: ${error.message}`, { pool: pool.name });
      return before;
    });
  const group = await ledger.overwrite(itemKeys.group(pool.name), { ...access, key, readAt });
  if (known && !same(access, before)) await runtime.queue.send({ pool: pool.name });
  return group;
}

/** The first read comes before any plan, so that no spare is launched into a group that is open to the public. */
export async function learnGroup(services: Services, pool: Pool, partition: Partition): Promise<void> {
  if (usesScaleSet(pool)) partition.group = undefined;
  else if (partition.group?.key !== groupKey(pool))
    partition.group = await readGroup(services, pool, undefined);
}

/** Later ones come after the pass, so that no job waits for them. */
export async function refreshGroup(pass: Pass): Promise<void> {
  const { pool, partition, services } = pass;
  const { group } = partition;
  if (!pool || !group) return;
  const snapshot = partition.snapshot(pass.state);
  const isDue = pass.now() - group.readAt >= groupReadPeriod(pool, snapshot);
  if (!isDue || duringOutage(outagesAt(snapshot.health.outages, pool.target), "github", pass.now())) return;
  await pass.lease.cover();
  await readGroup(services, pool, group);
}
