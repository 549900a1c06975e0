import { DescribeClusterCommand, EKSClient, type EKSClientConfig } from "@aws-sdk/client-eks";
import type { Deployment } from "../../core/model/pool.ts";
import type { Clock, ClusterAccess, Clusters } from "../../runtime/runtime.ts";
import { locateCluster } from "./cluster-location.ts";
import { eksToken } from "./eks-token.ts";
import { CLIENT_TIMEOUTS, withinDeadline } from "./timeouts.ts";

export class EksClusters implements Clusters {
  constructor(
    private readonly clock: Pick<Clock, "now">,
    private readonly clusters: Deployment["clusters"],
    /** The function's own. From the environment when absent. */
    private readonly own: Pick<EKSClientConfig, "region" | "credentials"> = {},
  ) {}

  async access(key: string): Promise<ClusterAccess> {
    const { name, region = this.own.region, roleArn } = locateCluster(this.clusters, key);
    // Imported late, so that a deployment in one account never loads the STS client.
    const credentials = roleArn
      ? await (await import("./assume-role.ts")).assumeRole(roleArn, this.own)
      : this.own.credentials;
    const client = new EKSClient({ ...CLIENT_TIMEOUTS, region, credentials });
    return this.describe(client, name).finally(() => client.destroy());
  }

  private async describe(client: EKSClient, name: string): Promise<ClusterAccess> {
    const { cluster } = await withinDeadline("EKS DescribeCluster", (options) =>
      client.send(new DescribeClusterCommand({ name }), options),
    );
    const ca = cluster?.certificateAuthority?.data;
    if (!cluster?.endpoint || !ca) {
      throw new Error(
        `EKS cluster ${name} has no API server to connect to. Its status is ${cluster?.status}.`,
      );
    }
    const token = await eksToken({
      credentials: await client.config.credentials(),
      region: await client.config.region(),
      cluster: name,
      now: this.clock.now(),
    });
    return {
      server: cluster.endpoint,
      tls: { ca: Buffer.from(ca, "base64").toString() },
      authenticationMode: cluster.accessConfig?.authenticationMode,
      ...token,
    };
  }
}
