import { type Home, usesScaleSet } from "../core/pool.ts";
import { knownPools, listPool, namespacesOf, withHome } from "../facts/list-pool.ts";
import { settleAll } from "../settle.ts";
import { poolOfPod } from "./adopt.ts";
import { auditPool } from "./audit-pool.ts";
import type { Audit } from "./context.ts";
import { adoptOrphans } from "./orphans.ts";
import { recoverAll } from "./recover.ts";

/** Records how things stand for every pool, and wakes each, even one whose audit failed. */
export async function auditAll(audit: Audit): Promise<void> {
  const { runtime, ledger, survey } = audit;
  const pools = await knownPools(ledger, runtime.deployment);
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
      if (pool !== undefined && !known) {
        pools.set(pool, withHome(pools.get(pool), home));
        await listPool(ledger, pool, home);
        if (!names.includes(pool)) await auditAndWake(pool);
      }
    }
  };

  const audited = settleAll([...namespacesOf(pools).map(listForgottenPools), ...names.map(auditAndWake)]);

  // One pool's failure must not keep the others' lost jobs from being found.
  await Promise.allSettled([audited]);
  // The last home of each scope stands for it: a configured one, and one that uses webhooks if any does.
  const configured = runtime.deployment.pools.toSorted(
    (a, b) => Number(usesScaleSet(b)) - Number(usesScaleSet(a)),
  );
  const homes = [...[...pools.values()].flat(), ...configured.map(({ home }) => home)];
  const scopes = [...new Map(homes.map((home) => [home.scope, home])).values()];
  await settleAll([
    audited,
    recoverAll(audit, scopes),
    ...scopes.map((home) => adoptOrphans(audit, home, [...pools.keys()])),
  ]);
}
