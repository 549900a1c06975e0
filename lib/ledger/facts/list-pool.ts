import type { Deployment, Target } from "../../core/model/pool.ts";
import { same } from "../../core/util/same.ts";
import { itemKeys } from "../item-keys.ts";
import type { Ledger } from "../ledger.ts";
import { loadPoolEntries } from "../partition.ts";

/** Puts a pool, and a place where it has runners, on the list that the audit works from. Returns its targets. */
export async function listPool(ledger: Ledger, name: string, target: Target | undefined): Promise<Target[]> {
  const entry = await ledger.update(itemKeys.pool(name), (known) => ({
    ...known,
    name,
    targets: withTarget(known?.targets, target),
  }));
  return entry?.targets ?? [];
}

export function withTarget(targets: Target[] = [], target: Target | undefined): Target[] {
  return !target || targets.some((each) => same(each, target)) ? targets : [...targets, target];
}

/** The pools that are configured or have yet to drain, each with everywhere that it may have runners. */
export async function knownPools(ledger: Ledger, deployment: Deployment): Promise<Map<string, Target[]>> {
  const pools = new Map(
    (await loadPoolEntries(ledger, { mend: true })).map(({ name, targets }) => [name, targets]),
  );
  for (const { name, target } of deployment.pools) pools.set(name, withTarget(pools.get(name), target));
  return pools;
}

/** One target for each namespace of each cluster. */
export function namespacesOf(pools: ReadonlyMap<string, Target[]>): Target[] {
  return [
    ...new Map(
      [...pools.values()].flat().map((target) => [`${target.cluster}/${target.namespace}`, target]),
    ).values(),
  ];
}
