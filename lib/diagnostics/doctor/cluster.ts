import * as z from "zod/mini";
import { type ClusterLocation, locateCluster } from "../../clients/aws/cluster-location.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import type { Inspector } from "../inspector.ts";
import { ApiServer } from "./api-server.ts";
import { attempt } from "./attempt.ts";
import { type Finding, failed, needs, ok, skipped, type Verdict, warning } from "./finding.ts";
import { configuredPools, parseInput } from "./input.ts";
import { checkClusterRights } from "./rbac.ts";

const inputSchema = z.object({ cluster: z.string() });

/** Whether the cluster answers, takes Rollcall's token, and lets it read nodes. */
export async function checkCluster(
  inspector: Inspector,
  input: z.infer<typeof inputSchema>,
): Promise<Finding[]> {
  const { cluster: subject } = parseInput(input, inputSchema);
  configuredPools(inspector, ({ target }) => target.cluster === subject);
  const location = locateCluster(inspector.runtime.deployment.clusters, subject);

  let server: ApiServer | undefined;
  let authentication = needs("cluster");
  const describe = async (): Promise<Verdict> => {
    server = await ApiServer.of(inspector, subject);
    return attempt(inspector, greet.bind(undefined, server));
  };
  const greet = async (found: ApiServer): Promise<Verdict> => {
    authentication = judgeAuthentication(
      await acceptsToken(found),
      found.access.authenticationMode,
      location,
    );
    return ok("The API server answers.");
  };
  const reach = await attempt(inspector, describe, {
    "cluster-unavailable": `Check the cluster's name, region and roleArn in the configuration: aws eks describe-cluster ${flagsOf(location)}`,
  });

  let rights = needs(reach.result === "ok" ? "authentication" : "cluster");
  if (server && reach.result === "ok" && authentication.result !== "failed")
    rights = await checkClusterRights(inspector, server, subject);
  const findings: Finding[] = [
    { check: "cluster", subject, ...reach },
    { check: "authentication", subject, ...authentication },
    { check: "rbac", subject, ...rights },
  ];
  if (location.region || location.roleArn) {
    const unseen =
      "If this cluster is in another account or region, rules there must forward its EC2 events.";
    findings.push({ check: "event-rules", subject, ...skipped(`${unseen} Those are not checked.`) });
  }
  return findings;
}

/** Anyone who is authenticated may ask about their own rights. */
async function acceptsToken(server: ApiServer): Promise<boolean> {
  try {
    await server.allows({ verb: "get", group: "", resource: "nodes" });
    return true;
  } catch (error) {
    if (error instanceof TransientError && error.failure.cause === "cluster-unauthorized") return false;
    throw error;
  }
}

function judgeAuthentication(
  accepted: boolean,
  mode: string | undefined,
  location: ClusterLocation,
): Verdict {
  if (mode === "CONFIG_MAP") {
    const message = "The cluster's authentication mode is CONFIG_MAP, which has no access entries";
    const fix = `Change it, which cannot be undone, and deploy again: aws eks update-cluster-config ${flagsOf(location)} --access-config authenticationMode=API_AND_CONFIG_MAP`;
    return accepted
      ? warning(`${message}. Only the audit function's mapping in aws-auth was checked.`, fix)
      : failed(`${message}, so it rejects Rollcall's token.`, fix);
  }
  if (accepted)
    return ok(`The cluster accepts Rollcall's token${mode ? `, in authentication mode ${mode}` : ""}.`);
  return failed(
    "The cluster rejects Rollcall's token.",
    `${location.roleArn ?? "Each role in the construct's clusterCallers"} needs an access entry, made since the role was, with the group that rollcall manifests names. See which there are: aws eks list-access-entries ${flagsOf(location, "--cluster-name")}`,
  );
}

function flagsOf({ name, region }: ClusterLocation, flag = "--name"): string {
  return `${flag} ${name}${region ? ` --region ${region}` : ""}`;
}
