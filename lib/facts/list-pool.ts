import type { Home } from "../core/pool.ts";
import { same } from "../core/same.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { slots } from "../ledger/slots.ts";

/** Puts a pool, and a place where it has runners, on the list that the audit works from. Returns its homes. */
export async function listPool(ledger: Ledger, name: string, home: Home | undefined): Promise<Home[]> {
  const entry = await ledger.update(slots.pool(name), (known) => {
    const homes = known?.homes ?? [];
    return {
      ...known,
      name,
      homes: !home || homes.some((each) => same(each, home)) ? homes : [...homes, home],
    };
  });
  return entry?.homes ?? [];
}
