import { createAuditHandler } from "../lib/handlers/audit.ts";
import { githubRuntime } from "./wiring/github.ts";

export const handler = createAuditHandler(githubRuntime("audit"));
