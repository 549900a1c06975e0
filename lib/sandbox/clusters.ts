import type { Target } from "../core/model/pool.ts";
import type { Random } from "../runtime/runtime.ts";
import { type ClusterOptions, SandboxCluster } from "./cluster/cluster.ts";
import type { ClusterChange, ClusterCounters, SandboxNode, SandboxPod } from "./cluster/ground-truth.ts";

type Listener = (change: ClusterChange) => void;

interface Member {
  cluster: SandboxCluster;
  server: string;
  /** Those of every deployment so far. The cluster reads this list, so a deploy can add to it. */
  namespaces: string[];
}

/** One simulated cluster for each that a configuration has named, and a view of them all. */
export class SandboxClusters {
  readonly #members = new Map<string, Member>();
  readonly #listeners: Listener[] = [];
  readonly #greeters: ((cluster: SandboxCluster) => void)[] = [];
  readonly #deletions = new Set<{ cluster: SandboxCluster }>();

  constructor(
    private readonly options: Omit<ClusterOptions, "random" | "namespaces" | "ordinal">,
    private readonly stream: () => Random,
  ) {}

  /** Makes the cluster, unless it is there already. */
  add(key: string): SandboxCluster {
    if (this.#members.has(key)) return this.named(key);
    const ordinal = this.#members.size;
    const namespaces: string[] = [];
    const cluster = new SandboxCluster({ ...this.options, random: this.stream(), namespaces, ordinal });
    this.#members.set(key, {
      cluster,
      namespaces,
      server: `https://cluster${ordinal || ""}.sandbox.invalid`,
    });
    cluster.onChange((change) => {
      for (const listener of this.#listeners) listener(change);
    });
    for (const greet of this.#greeters) greet(cluster);
    return cluster;
  }

  addTarget({ cluster, namespace }: Target): void {
    this.add(cluster);
    const { namespaces } = this.#member(cluster);
    if (!namespaces.includes(namespace)) namespaces.push(namespace);
  }

  named(key: string): SandboxCluster {
    return this.#member(key).cluster;
  }

  /** Deletes the cluster with its nodes and pods. The function returned makes an empty one of the same name. */
  destroy(key: string): () => void {
    const deletion = { cluster: this.named(key) };
    this.#deletions.add(deletion);
    deletion.cluster.dropWatches();
    deletion.cluster.empty();
    return () => void this.#deletions.delete(deletion);
  }

  isGone(cluster: SandboxCluster): boolean {
    return [...this.#deletions].some((deletion) => deletion.cluster === cluster);
  }

  serverOf(key: string): string {
    return this.#member(key).server;
  }

  serving(url: string): SandboxCluster | undefined {
    return [...this.#members.values()].find(({ server }) => url.startsWith(`${server}/`))?.cluster;
  }

  get keys(): string[] {
    return [...this.#members.keys()];
  }

  get all(): SandboxCluster[] {
    return [...this.#members.values()].map(({ cluster }) => cluster);
  }

  /** Calls `greet` for every cluster, now and as a deploy adds one. */
  each(greet: (cluster: SandboxCluster) => void): void {
    this.#greeters.push(greet);
    for (const cluster of this.all) greet(cluster);
  }

  onChange(listener: Listener): void {
    this.#listeners.push(listener);
  }

  /** Oldest first. */
  get pods(): SandboxPod[] {
    return this.all.flatMap(({ pods }) => pods).sort((a, b) => a.createdAt - b.createdAt);
  }

  pod(name: string): SandboxPod | undefined {
    return this.holding(name)?.pod(name);
  }

  holding(podName: string): SandboxCluster | undefined {
    return this.all.find((cluster) => cluster.pod(podName));
  }

  /** Every node that was ever launched for the pool. */
  nodesOf(pool: string): SandboxNode[] {
    return this.all.flatMap(({ launchedNodes }) => launchedNodes.filter((node) => node.pool === pool));
  }

  get secrets(): SandboxCluster["secrets"] {
    return this.all.flatMap(({ secrets }) => secrets);
  }

  total(counter: keyof ClusterCounters): number {
    return this.all.reduce((sum, { counters }) => sum + counters[counter], 0);
  }

  #member(key: string): Member {
    const member = this.#members.get(key);
    if (!member) throw new Error(`The sandbox has no cluster ${key}. It has ${this.keys.join(", ")}.`);
    return member;
  }
}
