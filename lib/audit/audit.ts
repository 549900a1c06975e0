import type { Home } from "../core/pool.ts";
import { same } from "../core/same.ts";
import { listPool } from "../facts/list-pool.ts";
import { loadPoolEntries } from "../ledger/partition.ts";
import { settleAll } from "../settle.ts";
import { poolOfPod } from "./adopt.ts";
import { auditPool } from "./audit-pool.ts";
import type { Audit } from "./context.ts";
import { adoptOrphans } from "./orphans.ts";
import { recoverAll } from "./recover.ts";

/** Records how things stand for every pool, and wakes each, even one whose audit failed. */
export async function auditAll(audit: Audit): Promise<void> {
  const { runtime, ledger, survey } = audit;
  const pools = new Map<string, Home[]>();
  const include = (pool: string, home: Home): boolean => {
    const homes = pools.get(pool) ?? [];
    const isNew = !homes.some((known) => same(known, home));
    if (isNew) pools.set(pool, [...homes, home]);
    return isNew;
  };
  for (const { name, home } of runtime.deployment.pools) include(name, home);
  for (const { name, homes } of await loadPoolEntries(ledger)) {
    pools.set(name, pools.get(name) ?? []);
    for (const home of homes) include(name, home);
  }

  const names = [...pools.keys()];
  const auditAndWake = async (pool: string): Promise<void> => {
    try {
      await auditPool(audit, pool, pools.get(pool) ?? []);
    } finally {
      await runtime.queue.send({ pool });
    }
  };

  /** After the table was lost, pods may be all that is left of a pool. */
  const listForgottenPools = async (home: Home): Promise<void> => {
    for (const pod of (await survey.pods(home)).items?.values() ?? []) {
      const pool = poolOfPod(runtime.deployment.id, pod);
      const known = pools
        .get(pool ?? "")
        ?.some((each) => each.cluster === home.cluster && each.namespace === home.namespace);
      if (pool !== undefined && !known && include(pool, home)) {
        await listPool(ledger, pool, home);
        if (!names.includes(pool)) await auditAndWake(pool);
      }
    }
  };

  const homes = new Map(
    [...pools.values()].flat().map((home) => [`${home.cluster}/${home.namespace}`, home]),
  );
  const audited = settleAll([...[...homes.values()].map(listForgottenPools), ...names.map(auditAndWake)]);

  // One pool's failure must not keep the others' lost jobs from being found.
  await Promise.allSettled([audited]);
  const scopes = [...new Map([...pools.values()].flat().map((home) => [home.scope, home])).values()];
  await settleAll([
    audited,
    recoverAll(audit, scopes),
    ...scopes.map((home) => adoptOrphans(audit, home, [...pools.keys()])),
  ]);
}
