import type { Home } from "./core/pool.ts";
import { KubernetesApi } from "./kubernetes/api.ts";
import { Cluster } from "./kubernetes/cluster.ts";
import type { Runtime } from "./runtime.ts";

/** A handler's Kubernetes clients, kept between invocations so that their tokens are reused. */
export class ClusterConnections {
  private readonly clusters = new Map<string, Cluster>();

  constructor(private readonly access: Pick<Runtime, "clock" | "transport" | "clusters">) {}

  cluster({ cluster: name }: Pick<Home, "cluster">): Cluster {
    const cluster = this.clusters.get(name) ?? new Cluster(new KubernetesApi(this.access, name));
    this.clusters.set(name, cluster);
    return cluster;
  }
}
