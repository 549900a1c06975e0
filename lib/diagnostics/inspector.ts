import type { Ledger } from "../ledger/ledger.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Connections } from "../sources/connections.ts";

/** What the audit function lends to a command's question. */
export interface Inspector {
  runtime: Omit<Runtime, "metrics">;
  ledger: Ledger;
  connections: Connections;
  hasTime(): boolean;
}
