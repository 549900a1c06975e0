import { SharedBudget } from "../clients/github/budget/shared-budget.ts";
import { GitHubClient } from "../clients/github/client.ts";
import { KubernetesApi } from "../clients/kubernetes/api.ts";
import { Cluster } from "../clients/kubernetes/cluster.ts";
import type { Target } from "../core/model/pool.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { ScaleSetSource } from "./scale-set/source.ts";
import type { Source } from "./source.ts";
import { WebhookSource } from "./webhook/source.ts";

interface Scope {
  github: GitHubClient;
  webhook: WebhookSource;
  scaleSet: ScaleSetSource;
}

/** A handler's clients for the clusters and for GitHub, kept between invocations so that their tokens are reused. */
export class Connections {
  private readonly clusters = new Map<string, Cluster>();
  private readonly budgets = new Map<string, SharedBudget>();
  private readonly scopes = new Map<string, Scope>();

  constructor(
    private readonly runtime: Pick<
      Runtime,
      "clock" | "random" | "transport" | "clusters" | "secrets" | "deployment"
    >,
    private readonly ledger: Ledger,
  ) {}

  cluster({ cluster: name }: Pick<Target, "cluster">): Cluster {
    const cluster = this.clusters.get(name) ?? new Cluster(new KubernetesApi(this.runtime, name));
    this.clusters.set(name, cluster);
    return cluster;
  }

  source({ scope, source }: Pick<Target, "scope" | "source">): Source {
    return source === "scale-set" ? this.scaleSets(scope) : this.scope(scope).webhook;
  }

  github(scope: string): GitHubClient {
    return this.scope(scope).github;
  }

  scaleSets(scope: string): ScaleSetSource {
    return this.scope(scope).scaleSet;
  }

  /** The percentage left of the tightest of GitHub's limits that these clients have met. */
  headroom(): number | undefined {
    const shares = [...this.budgets.values()].flatMap((budget) => budget.headroom() ?? []);
    return shares.length > 0 ? Math.min(...shares) : undefined;
  }

  private budget(limitsKey: string): SharedBudget {
    const budget = this.budgets.get(limitsKey) ?? new SharedBudget(this.ledger, this.runtime, limitsKey);
    this.budgets.set(limitsKey, budget);
    return budget;
  }

  private scope(url: string): Scope {
    const known = this.scopes.get(url);
    if (known) return known;
    const { runtime } = this;
    const github = new GitHubClient(runtime, url, (limitsKey) => this.budget(limitsKey));
    const scope = {
      github,
      webhook: new WebhookSource(github, runtime.clock),
      scaleSet: new ScaleSetSource(github, runtime),
    };
    this.scopes.set(url, scope);
    return scope;
  }
}
