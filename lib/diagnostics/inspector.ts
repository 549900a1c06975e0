import type { Audit } from "../controllers/audit/context.ts";

export type Inspector = Pick<Audit, "runtime" | "ledger" | "connections" | "hasTime">;
