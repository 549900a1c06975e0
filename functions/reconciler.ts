import { powertoolsMetrics } from "../lib/aws/metrics.ts";
import { createReconcilerHandler } from "../lib/handlers/reconciler.ts";
import { variable } from "./wiring/base.ts";
import { fullRuntime } from "./wiring/full.ts";

export const handler = createReconcilerHandler({
  ...fullRuntime("reconciler"),
  metrics: powertoolsMetrics(variable("ROLLCALL_NAME")),
});
