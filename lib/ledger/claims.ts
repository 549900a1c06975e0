import type { Claim } from "../core/scaling/cap.ts";
import { CAP_PARTITIONS } from "./item-keys.ts";
import { claim } from "./kinds/shared.ts";
import type { Ledger, Stored } from "./ledger.ts";
import { isNewer } from "./reading.ts";

export async function loadClaims(ledger: Ledger): Promise<Stored<Claim>[]> {
  const partitions = await Promise.all(CAP_PARTITIONS.map((pk) => ledger.store.query(pk)));
  return partitions
    .flat()
    .flatMap((item) => (isNewer(item) ? [] : (ledger.examine(item, claim).value ?? [])));
}
