import type { Deployment, Home } from "../../core/model/pool.ts";
import { same } from "../../core/util/same.ts";
import type { Ledger } from "../ledger.ts";
import { loadPoolEntries } from "../partition.ts";
import { slots } from "../item-keys.ts";

/** Puts a pool, and a place where it has runners, on the list that the audit works from. Returns its homes. */
export async function listPool(ledger: Ledger, name: string, home: Home | undefined): Promise<Home[]> {
  const entry = await ledger.update(slots.pool(name), (known) => ({
    ...known,
    name,
    homes: withHome(known?.homes, home),
  }));
  return entry?.homes ?? [];
}

export function withHome(homes: Home[] = [], home: Home | undefined): Home[] {
  return !home || homes.some((each) => same(each, home)) ? homes : [...homes, home];
}

/** The pools that are configured or have yet to drain, each with everywhere that it may have runners. */
export async function knownPools(ledger: Ledger, deployment: Deployment): Promise<Map<string, Home[]>> {
  const pools = new Map(
    (await loadPoolEntries(ledger, { mend: true })).map(({ name, homes }) => [name, homes]),
  );
  for (const { name, home } of deployment.pools) pools.set(name, withHome(pools.get(name), home));
  return pools;
}

/** One home for each namespace of each cluster. */
export function namespacesOf(pools: ReadonlyMap<string, Home[]>): Home[] {
  return [
    ...new Map(
      [...pools.values()].flat().map((home) => [`${home.cluster}/${home.namespace}`, home]),
    ).values(),
  ];
}
