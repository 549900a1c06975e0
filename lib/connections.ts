import type { Home } from "./core/pool.ts";
import { GitHubClient } from "./github/client.ts";
import { SharedBudget } from "./github/shared-budget.ts";
import { KubernetesApi } from "./kubernetes/api.ts";
import { Cluster } from "./kubernetes/cluster.ts";
import type { Ledger } from "./ledger/ledger.ts";
import type { Runtime } from "./runtime.ts";
import type { Source } from "./sources/source.ts";
import { WebhookSource } from "./sources/webhook-source.ts";

/** A handler's clients, kept between invocations so that their tokens are reused. */
export class Connections {
  private readonly clusters = new Map<string, Cluster>();
  private readonly sources = new Map<string, Source>();

  constructor(
    private readonly runtime: Pick<Runtime, "clock" | "transport" | "clusters" | "secrets">,
    private readonly ledger: Ledger,
  ) {}

  cluster({ cluster: name }: Pick<Home, "cluster">): Cluster {
    const cluster = this.clusters.get(name) ?? new Cluster(new KubernetesApi(this.runtime, name));
    this.clusters.set(name, cluster);
    return cluster;
  }

  source({ scope }: Pick<Home, "scope">): Source {
    const source = this.sources.get(scope) ?? this.createSource(scope);
    this.sources.set(scope, source);
    return source;
  }

  private createSource(scope: string): Source {
    const { clock } = this.runtime;
    const budget = new SharedBudget(this.ledger, clock, scope);
    return new WebhookSource(new GitHubClient(this.runtime, scope, budget), clock);
  }
}
