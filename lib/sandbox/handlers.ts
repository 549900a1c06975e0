import { createAuditHandler } from "../handlers/audit.ts";
import { createInterruptionHandler } from "../handlers/interruption.ts";
import { createListenerHandler } from "../handlers/listener.ts";
import { createReconcilerHandler } from "../handlers/reconciler.ts";
import { createWebhookHandler } from "../handlers/webhook.ts";
import type { Handlers } from "./host.ts";

export const HANDLERS: Handlers = {
  webhook: createWebhookHandler,
  interruption: createInterruptionHandler,
  audit: createAuditHandler,
  reconciler: createReconcilerHandler,
  listener: createListenerHandler,
};
