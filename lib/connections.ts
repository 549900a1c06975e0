import { ClusterConnections } from "./cluster-connections.ts";
import type { Home } from "./core/pool.ts";
import { GitHubClient } from "./github/client.ts";
import { SharedBudget } from "./github/shared-budget.ts";
import type { Ledger } from "./ledger/ledger.ts";
import type { Runtime } from "./runtime.ts";
import type { Source } from "./sources/source.ts";
import { WebhookSource } from "./sources/webhook-source.ts";

/** A handler's clients for the clusters and for GitHub. */
export class Connections extends ClusterConnections {
  private readonly sources = new Map<string, Source>();

  constructor(
    private readonly runtime: Pick<Runtime, "clock" | "random" | "transport" | "clusters" | "secrets">,
    private readonly ledger: Ledger,
  ) {
    super(runtime);
  }

  source({ scope }: Pick<Home, "scope">): Source {
    const source = this.sources.get(scope) ?? this.createSource(scope);
    this.sources.set(scope, source);
    return source;
  }

  private createSource(scope: string): Source {
    const { clock } = this.runtime;
    const budget = new SharedBudget(this.ledger, this.runtime, scope);
    return new WebhookSource(new GitHubClient(this.runtime, scope, budget), clock);
  }
}
