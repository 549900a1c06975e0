import { ownsName, poolFinder } from "../../core/model/names.ts";
import type { Home } from "../../core/model/pool.ts";
import { listPool } from "../../ledger/facts/list-pool.ts";
import { loadPoolEntries } from "../../ledger/partition.ts";
import { slots } from "../../ledger/item-keys.ts";
import { withoutPod } from "./adopt.ts";
import type { Audit } from "./context.ts";

/** No pool can be given this name. Like any pool that is not configured, it cleans up and closes. */
const ORPHANS = "_orphans";

/** Finds the dead registrations of pools that were removed and then lost with the table, whose names are lost too. */
export async function adoptOrphans(audit: Audit, home: Home, knownPools: readonly string[]): Promise<void> {
  const { runtime, ledger, survey } = audit;
  const { id } = runtime.deployment;
  const outside = (pools: readonly string[], names: readonly string[]): string[] => {
    const poolOf = poolFinder(id, pools);
    return names.filter((name) => poolOf(name) === undefined);
  };
  const registrations = [...((await survey.registrations(home)).items?.values() ?? [])];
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
    if (!audit.hasTime() || !(await survey.lacksPod(name, [home]))) continue;
    await listPool(ledger, ORPHANS, home);
    await ledger.update(
      slots.runner(ORPHANS, name),
      (known) => known ?? withoutPod(name, home, runtime.clock.now()),
    );
  }
}
