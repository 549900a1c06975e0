import { powertoolsMetrics } from "../lib/aws/metrics.ts";
import { createAuditHandler } from "../lib/handlers/audit.ts";
import { variable } from "./wiring/base.ts";
import { fullRuntime } from "./wiring/full.ts";

export const handler = createAuditHandler({
  ...fullRuntime("audit"),
  metrics: powertoolsMetrics(variable("ROLLCALL_NAME")),
});
