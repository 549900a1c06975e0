import { powertoolsMetrics } from "../lib/aws/metrics.ts";
import { createReconcilerHandler } from "../lib/handlers/reconciler.ts";
import { variable } from "./wiring/base.ts";
import { githubRuntime } from "./wiring/github.ts";

export const handler = createReconcilerHandler({
  ...githubRuntime("reconciler"),
  metrics: powertoolsMetrics(variable("ROLLCALL_NAME")),
});
