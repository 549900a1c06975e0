import { createAuditHandler } from "../handlers/audit.ts";
import { createInterruptionHandler } from "../handlers/interruption.ts";
import { createListenerHandler } from "../handlers/listener.ts";
import { createReconcilerHandler } from "../handlers/reconciler.ts";
import { createWebhookHandler } from "../handlers/webhook.ts";
import * as inspection from "../inspect/inspect.ts";
import type { Handlers } from "./host.ts";

export const HANDLERS: Handlers = {
  webhook: createWebhookHandler,
  interruption: createInterruptionHandler,
  // A late import takes real time, in which virtual time would run out.
  audit: (runtime) => createAuditHandler(runtime, async () => inspection),
  reconciler: createReconcilerHandler,
  listener: createListenerHandler,
};
