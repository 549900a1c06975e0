import { podSelector } from "../../clients/kubernetes/objects.ts";
import type { Failure } from "../../core/model/health.ts";
import { JOB_POD_LABEL } from "../../core/model/names.ts";
import type { NodeFacts } from "../../core/model/node.ts";
import type { Target } from "../../core/model/pool.ts";
import type { Pod } from "../../core/observed/kubernetes-objects.ts";
import { inCluster, isWidespread, nodeFacts } from "../../core/observed/node-facts.ts";
import { placeOf } from "../../core/observed/outages.ts";
import { type Millis, SECOND } from "../../core/util/time.ts";
import type { Clock } from "../../runtime/runtime.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import type { Connections } from "../../sources/connections.ts";
import type { Registration } from "../../sources/source.ts";

/** No page is asked for after this, which leaves time to read our own by name. */
const LISTING_TIME = 15 * SECOND;
/** A first page that fails only after this long has timed out, and a smaller request may still be answered. */
const TIMED_OUT = 9 * SECOND;

/** Things by name, as they were at `at` or later. */
export interface Listing<T> {
  at: Millis;
  /** Absent if it was refused, when reading by name is of no use either. */
  items?: Map<string, T>;
  /** Why not even a first page came. */
  failure?: Failure;
  /** What it lists and why it is not whole, if so. */
  shortfall?: string;
}

type Pages<T> = AsyncIterable<{ items: T[]; more: boolean }>;

/** One audit's listings. Each is made once, however many pools share the namespace, cluster or scope. */
export class Survey {
  private readonly podListings = new Map<string, Promise<Listing<Pod>>>();
  private readonly jobPodListings = new Map<string, Promise<Listing<Pod[]>>>();
  private readonly nodeListings = new Map<string, Promise<Listing<NodeFacts>>>();
  private readonly registrationListings = new Map<string, Promise<Listing<Registration>>>();
  private readonly refusedScopes = new Set<string>();

  constructor(
    private readonly connections: Connections,
    private readonly clock: Clock,
    private readonly deploymentId: string,
    private readonly hasTime: () => boolean,
  ) {}

  pods(target: Target): Promise<Listing<Pod>> {
    const place = placeOf("cluster", target);
    return once(this.podListings, place, () =>
      this.list(
        `the pods in ${place}`,
        this.connections.cluster(target).pods(target.namespace, podSelector(this.deploymentId)).pages(),
        (pods) => new Map(pods.map((pod) => [pod.metadata.name, pod])),
      ),
    );
  }

  /** By the name of their runner, whoever's that is. */
  jobPods(target: Target): Promise<Listing<Pod[]>> {
    const place = placeOf("cluster", target);
    return once(this.jobPodListings, place, () =>
      this.list(
        `the job pods in ${place}`,
        this.connections.cluster(target).pods(target.namespace, JOB_POD_LABEL).pages(),
        (pods) => {
          const byRunner = new Map<string, Pod[]>();
          for (const pod of pods) {
            const runner = pod.metadata.labels?.[JOB_POD_LABEL] ?? "";
            byRunner.set(runner, [...(byRunner.get(runner) ?? []), pod]);
          }
          return byRunner;
        },
      ),
    );
  }

  nodes(target: Target): Promise<Listing<NodeFacts>> {
    return once(this.nodeListings, target.cluster, () =>
      this.list(
        `the nodes of ${target.cluster}`,
        this.connections.cluster(target).nodes().pages(),
        (listed, at) => {
          const nodes = listed.map((node) => [node.metadata.name, nodeFacts(node, at)] as const);
          const widespread = isWidespread(nodes.filter(([, { notReady }]) => notReady).length, nodes.length);
          return new Map(nodes.map(([name, facts]) => [name, inCluster(facts, widespread)]));
        },
      ),
    );
  }

  registrations(target: Target): Promise<Listing<Registration>> {
    return once(this.registrationListings, target.scope, async () => {
      const listing = await this.list(
        `the runners of ${target.scope}`,
        this.connections.source(target).list(),
        (registrations) => new Map(registrations.map((each) => [each.name, each])),
      );
      if (!listing.items) this.refusedScopes.add(target.scope);
      return listing;
    });
  }

  /** Whether the scope's listing has been refused by now. It does not wait for one that is under way. */
  isRefused({ scope }: Target): boolean {
    return this.refusedScopes.has(scope);
  }

  /** Whether no namespace of this audit showed the pod, and each of `targets`, or else every one, was listed whole. */
  async lacksPod(name: string, targets?: readonly Target[]): Promise<boolean> {
    const needed = targets && (await Promise.all(targets.map((target) => this.pods(target))));
    const all = await Promise.all(this.podListings.values());
    return (needed ?? all).every(isWhole) && !all.some(({ items }) => items?.has(name));
  }

  private async list<T, U>(
    what: string,
    pages: Pages<T>,
    byName: (items: T[], at: Millis) => Map<string, U>,
  ): Promise<Listing<U>> {
    const at = this.clock.now();
    const listed: T[][] = [];
    const soFar = (why?: string): Listing<U> => ({
      at,
      items: byName(listed.flat(), at),
      shortfall: why && `${what} (${why})`,
    });
    try {
      for await (const { items, more } of pages) {
        listed.push(items);
        if (more && (this.clock.now() >= at + LISTING_TIME || !this.hasTime()))
          return soFar(`that takes over ${LISTING_TIME / SECOND} s`);
      }
      return soFar();
    } catch (error) {
      if (!(error instanceof TransientError)) throw error;
      // Past its time the audit cuts requests short itself, which says nothing of the other side.
      if (listed.length > 0 || !this.hasTime()) return soFar(error.failure.detail);
      const timedOut = this.clock.now() >= at + TIMED_OUT;
      return { ...(timedOut && soFar(error.failure.detail)), at, failure: error.failure };
    }
  }
}

export function isWhole({ items, shortfall }: Listing<unknown>): boolean {
  return items !== undefined && shortfall === undefined;
}

function once<T>(made: Map<string, T>, key: string, make: () => T): T {
  const value = made.get(key) ?? make();
  made.set(key, value);
  return value;
}
