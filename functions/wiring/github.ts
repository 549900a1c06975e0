import { SecretsManagerSecrets } from "../../lib/aws/secrets.ts";
import type { Runtime } from "../../lib/runtime.ts";
import { variable } from "./base.ts";
import { clusterRuntime } from "./cluster.ts";

/** For the functions that talk to GitHub as well as the cluster. */
export function githubRuntime(service: string): Omit<Runtime, "metrics"> {
  return {
    ...clusterRuntime(service),
    secrets: new SecretsManagerSecrets({ app: variable("ROLLCALL_APP_SECRET_ARN") }),
  };
}
