import { itemKeys } from "../../ledger/item-keys.ts";
import { Ledger } from "../../ledger/ledger.ts";
import { loadPoolEntries } from "../../ledger/partition.ts";
import type { Store } from "../../runtime/store.ts";

/** One server at a time can open a ledger, so a lease in it is that of one which has stopped. */
export async function releaseLeases(store: Store): Promise<void> {
  const ledger = new Ledger(store, Math.random);
  for (const { name } of await loadPoolEntries(ledger))
    await ledger
      .update(itemKeys.state(name), (state) => state && { ...state, lease: undefined })
      .catch((error) => ledger.passOver(error));
  await ledger.remove(itemKeys.listener());
}
