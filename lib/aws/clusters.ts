import { DescribeClusterCommand, EKSClient, type EKSClientConfig } from "@aws-sdk/client-eks";
import type { Clock, ClusterAccess, Clusters } from "../runtime.ts";
import { eksToken } from "./eks-token.ts";
import { CLIENT_TIMEOUTS, withinDeadline } from "./timeouts.ts";

export class EksClusters implements Clusters {
  private readonly client: EKSClient;

  constructor(
    private readonly clock: Pick<Clock, "now">,
    config: EKSClientConfig = {},
  ) {
    this.client = new EKSClient({ ...CLIENT_TIMEOUTS, ...config });
  }

  async access(name: string): Promise<ClusterAccess> {
    const { cluster } = await withinDeadline("EKS DescribeCluster", (options) =>
      this.client.send(new DescribeClusterCommand({ name }), options),
    );
    const ca = cluster?.certificateAuthority?.data;
    if (!cluster?.endpoint || !ca) {
      throw new Error(
        `EKS cluster ${name} has no API server to connect to. Its status is ${cluster?.status}.`,
      );
    }
    const token = await eksToken({
      credentials: await this.client.config.credentials(),
      region: await this.client.config.region(),
      cluster: name,
      now: this.clock.now(),
    });
    return { server: cluster.endpoint, tls: { ca: Buffer.from(ca, "base64").toString() }, ...token };
  }
}
