import type { Claim } from "../core/cap.ts";
import { decode, type Ledger, type Stored } from "./ledger.ts";
import { CAP_PARTITIONS } from "./slots.ts";

export async function loadClaims(ledger: Ledger): Promise<Stored<Claim>[]> {
  const partitions = await Promise.all(CAP_PARTITIONS.map((pk) => ledger.store.query(pk)));
  return partitions.flat().map((item) => decode<Claim>(item));
}
