import { createAuditHandler } from "../lib/handlers/audit.ts";
import { fullRuntime } from "./wiring/full.ts";

export const handler = createAuditHandler(fullRuntime("audit"));
