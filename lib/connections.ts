import type { Home } from "./core/pool.ts";
import { GitHubClient } from "./github/client.ts";
import { KubernetesApi } from "./kubernetes/api.ts";
import { Cluster } from "./kubernetes/cluster.ts";
import type { Runtime } from "./runtime.ts";
import type { Source } from "./sources/source.ts";
import { WebhookSource } from "./sources/webhook-source.ts";

/** A handler's clients, kept between invocations so that their tokens are reused. */
export class Connections {
  private readonly clusters = new Map<string, Cluster>();
  private readonly sources = new Map<string, Source>();

  constructor(private readonly runtime: Pick<Runtime, "clock" | "transport" | "clusters" | "secrets">) {}

  cluster({ cluster: name }: Pick<Home, "cluster">): Cluster {
    const cluster = this.clusters.get(name) ?? new Cluster(new KubernetesApi(this.runtime, name));
    this.clusters.set(name, cluster);
    return cluster;
  }

  source({ scope }: Pick<Home, "scope">): Source {
    const source =
      this.sources.get(scope) ?? new WebhookSource(new GitHubClient(this.runtime, scope), this.runtime.clock);
    this.sources.set(scope, source);
    return source;
  }
}
