import { createAuditHandler } from "../lib/handlers/audit.ts";
import { clusterRuntime } from "./wiring/cluster.ts";

export const handler = createAuditHandler(clusterRuntime("audit"));
