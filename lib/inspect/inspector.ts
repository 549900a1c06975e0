import type { Audit } from "../audit/context.ts";

export type Inspector = Pick<Audit, "runtime" | "ledger" | "connections" | "hasTime">;
