import { powertoolsMetrics } from "../lib/clients/aws/metrics.ts";
import { createReconcilerHandler } from "../lib/controllers/reconciler/handler.ts";
import { variable } from "./wiring/base.ts";
import { fullRuntime } from "./wiring/full.ts";

export const handler = createReconcilerHandler({
  ...fullRuntime("reconciler"),
  metrics: powertoolsMetrics(variable("ROLLCALL_NAME")),
});
