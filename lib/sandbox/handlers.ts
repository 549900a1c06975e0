import { createAuditHandler } from "../controllers/audit/handler.ts";
import { createInterruptionHandler } from "../controllers/interruption/handler.ts";
import { createListenerHandler } from "../controllers/listener/handler.ts";
import { createReconcilerHandler } from "../controllers/reconciler/handler.ts";
import { createWebhookHandler } from "../controllers/webhook/handler.ts";
import * as inspection from "../diagnostics/inspect.ts";
import type { Handlers } from "./host.ts";

export const HANDLERS: Handlers = {
  webhook: createWebhookHandler,
  interruption: createInterruptionHandler,
  // A late import takes real time, in which virtual time would run out.
  audit: (runtime) => createAuditHandler(runtime, async () => inspection),
  reconciler: createReconcilerHandler,
  listener: createListenerHandler,
};
