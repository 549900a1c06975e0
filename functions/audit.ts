import { powertoolsMetrics } from "../lib/clients/aws/metrics.ts";
import { createAuditHandler } from "../lib/controllers/audit/handler.ts";
import { variable } from "./wiring/base.ts";
import { fullRuntime } from "./wiring/full.ts";

export const handler = createAuditHandler({
  ...fullRuntime("audit"),
  metrics: powertoolsMetrics(variable("ROLLCALL_NAME")),
});
