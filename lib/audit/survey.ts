import type { Connections } from "../connections.ts";
import type { Pod } from "../core/kubernetes-objects.ts";
import { JOB_POD_LABEL } from "../core/names.ts";
import { inCluster, isWidespread, type NodeFacts, nodeFacts } from "../core/node-facts.ts";
import type { Failure } from "../core/outages.ts";
import type { Home } from "../core/pool.ts";
import type { Millis } from "../core/time.ts";
import { podSelector } from "../kubernetes/objects.ts";
import { Obstructed } from "../obstructed.ts";
import type { Clock } from "../runtime.ts";
import type { Registration } from "../sources/source.ts";

/** Things by name, as they were at `at` or later. */
export type Listing<T> =
  { at: Millis; items: Map<string, T>; failure?: undefined } | { items?: undefined; failure: Failure };

/** One audit's listings. Each is made once, however many pools share the namespace, cluster or scope. */
export class Survey {
  private readonly podListings = new Map<string, Promise<Listing<Pod>>>();
  private readonly jobPodListings = new Map<string, Promise<Listing<Pod[]>>>();
  private readonly nodeListings = new Map<string, Promise<Listing<NodeFacts>>>();
  private readonly registrationListings = new Map<string, Promise<Listing<Registration>>>();

  constructor(
    private readonly connections: Connections,
    private readonly clock: Clock,
    private readonly deploymentId: string,
  ) {}

  pods(home: Home): Promise<Listing<Pod>> {
    return this.once(this.podListings, `${home.cluster}/${home.namespace}`, async () => {
      const pods = await this.connections
        .cluster(home)
        .listPods(home.namespace, podSelector(this.deploymentId));
      return pods.map((pod) => [pod.metadata.name, pod]);
    });
  }

  /** By the name of their runner, whoever's that is. */
  jobPods(home: Home): Promise<Listing<Pod[]>> {
    return this.once(this.jobPodListings, `${home.cluster}/${home.namespace}`, async () => {
      const byRunner = new Map<string, Pod[]>();
      for (const pod of await this.connections.cluster(home).listPods(home.namespace, JOB_POD_LABEL)) {
        const runner = pod.metadata.labels?.[JOB_POD_LABEL] ?? "";
        byRunner.set(runner, [...(byRunner.get(runner) ?? []), pod]);
      }
      return [...byRunner];
    });
  }

  nodes(home: Home): Promise<Listing<NodeFacts>> {
    return this.once(this.nodeListings, home.cluster, async () => {
      const at = this.clock.now();
      const nodes = (await this.connections.cluster(home).listNodes()).map(
        (node) => [node.metadata.name, nodeFacts(node, at)] as const,
      );
      const widespread = isWidespread(nodes.filter(([, { notReady }]) => notReady).length, nodes.length);
      return nodes.map(([name, facts]) => [name, inCluster(facts, widespread)]);
    });
  }

  registrations(home: Home): Promise<Listing<Registration>> {
    return this.once(this.registrationListings, home.scope, async () => {
      const registrations = await this.connections.source(home).list();
      return registrations.map((registration) => [registration.name, registration]);
    });
  }

  /** Whether every namespace of this audit was listed, and none has the pod. */
  async lacksPod(name: string): Promise<boolean> {
    return (await Promise.all(this.podListings.values())).every(({ items }) => items && !items.has(name));
  }

  private once<T>(
    listings: Map<string, Promise<Listing<T>>>,
    key: string,
    list: () => Promise<[string, T][]>,
  ): Promise<Listing<T>> {
    const at = this.clock.now();
    const listing =
      listings.get(key) ??
      list().then(
        (entries): Listing<T> => ({ at, items: new Map(entries) }),
        (error: unknown) => {
          if (error instanceof Obstructed) return { failure: error.failure };
          throw error;
        },
      );
    listings.set(key, listing);
    return listing;
  }
}
