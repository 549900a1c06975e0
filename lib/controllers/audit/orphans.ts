import { ownsName, poolFinder } from "../../core/model/names.ts";
import type { Target } from "../../core/model/pool.ts";
import { listPool } from "../../ledger/facts/list-pool.ts";
import { itemKeys } from "../../ledger/item-keys.ts";
import { loadPoolEntries } from "../../ledger/partition.ts";
import { withoutPod } from "./adopt.ts";
import type { Audit } from "./context.ts";

/** No pool can be given this name. Like any pool that is not configured, it cleans up and closes. */
const ORPHANS = "_orphans";

/** Finds the dead registrations of pools that were removed and then lost with the table, whose names are lost too. */
export async function adoptOrphans(
  audit: Audit,
  target: Target,
  knownPools: readonly string[],
): Promise<void> {
  const { runtime, ledger, survey } = audit;
  const { id } = runtime.deployment;
  const outside = (pools: readonly string[], names: readonly string[]): string[] => {
    const poolOf = poolFinder(id, pools);
    return names.filter((name) => poolOf(name) === undefined);
  };
  const registrations = [...((await survey.registrations(target)).items?.values() ?? [])];
  const offline = registrations.filter(({ name, state }) => state === "offline" && ownsName(id, name));
  const suspects = outside(
    knownPools,
    offline.map(({ name }) => name),
  );
  if (suspects.length === 0) return;

  // A pool that is being deployed is listed before its first registration, so a second read tells it apart.
  for (const name of outside(
    (await loadPoolEntries(ledger)).map((entry) => entry.name),
    suspects,
  )) {
    if (!audit.hasTime() || !(await survey.lacksPod(name, [target]))) continue;
    await listPool(ledger, ORPHANS, target);
    await ledger.update(
      itemKeys.runner(ORPHANS, name),
      (known) => known ?? withoutPod(name, target, runtime.clock.now()),
    );
  }
}
