import { powertoolsMetrics } from "../lib/aws/metrics.ts";
import { createReconcilerHandler } from "../lib/handlers/reconciler.ts";
import { variable } from "./wiring/base.ts";
import { clusterRuntime } from "./wiring/cluster.ts";

export const handler = createReconcilerHandler({
  ...clusterRuntime("reconciler"),
  metrics: powertoolsMetrics(variable("ROLLCALL_NAME")),
});
