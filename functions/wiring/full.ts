import { EksClusters } from "../../lib/clients/aws/clusters.ts";
import { SecretsManagerSecrets } from "../../lib/clients/aws/secrets.ts";
import { NodeTransport } from "../../lib/clients/http/transport.ts";
import type { Runtime } from "../../lib/runtime/runtime.ts";
import { baseRuntime, readDeployment, variable } from "./base.ts";

/** For the functions that talk to the cluster and GitHub. Kept apart so that the others do not bundle it. */
export function fullRuntime(service: string): Omit<Runtime, "metrics"> {
  const base = baseRuntime(service);
  const deployment = readDeployment();
  const secrets = new SecretsManagerSecrets({ app: variable("ROLLCALL_APP_SECRET_ARN") });
  return {
    ...base,
    deployment,
    transport: new NodeTransport(base.clock, { ...deployment, secrets }),
    clusters: new EksClusters(base.clock, deployment.clusters),
    secrets,
  };
}
