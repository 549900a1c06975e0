import { EksClusters } from "../../lib/aws/clusters.ts";
import type { Runtime } from "../../lib/runtime.ts";
import { NodeTransport } from "../../lib/transport.ts";
import { baseRuntime, readDeployment } from "./base.ts";

/** For the functions that talk to the cluster. Kept apart so that the others do not bundle it. */
export function clusterRuntime(service: string): Omit<Runtime, "metrics" | "secrets"> {
  const base = baseRuntime(service);
  return {
    ...base,
    deployment: readDeployment(),
    transport: new NodeTransport(base.clock),
    clusters: new EksClusters(base.clock),
  };
}
