import { JOB_POD_LABEL, POOL_LABEL } from "../../core/model/names.ts";
import { type Millis, SECOND } from "../../core/util/time.ts";
import type { Random } from "../../runtime/runtime.ts";
import type { RunnerProcess, StartRunner } from "../runner-process.ts";
import type { Timeline } from "../timeline.ts";
import { Breakages, type PodBreakages, type Spell } from "./breakages.ts";
import type { ClusterChange, ClusterCounters, Ec2Event, SandboxNode, SandboxPod } from "./ground-truth.ts";
import { ObjectStore } from "./object-store.ts";
import { type ApiObject, isFinished, type Metadata, type Pod, type PodStatus, timestamp } from "./objects.ts";

/** Why a kubelet leaves a pod in ContainerCreating. Only an Event says so. */
export interface Stall {
  reason: string;
  message: string;
  component: string;
}

export interface ClusterOptions {
  timeline: Timeline;
  random: Random;
  namespaces: string[];
  startRunner: StartRunner;
  emit: (event: Ec2Event) => void;
  /** From a pod's creation, or the end of its wait for a node, to the start of its containers. */
  podStart: Millis;
  podsPerNode: number;
  /** From a node's launch to its taking pods. Default: 0. */
  nodeStart?: Millis;
  /** How long an empty node stays. Default: 0. */
  nodeKeep?: Millis;
  /** Its place among several clusters, which keeps their addresses and tokens apart. Default: 0. */
  ordinal?: number;
}

export interface PodRecord extends SandboxPod {
  /** Karpenter ignores it, or has no offering that it allows. */
  unprovisionable?: boolean;
  /** What its kubelet last failed at, short of a container. */
  stalled?: Stall & { at: Millis };
  object: Pod;
  node: NodeRecord | undefined;
  process: RunnerProcess | undefined;
  jitConfig: string | undefined;
  stoppedAt: Millis | undefined;
  gone: boolean;
  /** A client of the API was the first to delete it. */
  deletedOnRequest: boolean;
  readonly breakages: PodBreakages;
}

export interface NodeRecord extends SandboxNode {
  warnedAt: Millis | undefined;
  removedAt: Millis | undefined;
  reclaimed: boolean;
  warned: boolean;
  silent: boolean;
  draining: boolean;
  gone: boolean;
  /** Its instance has stopped for good. */
  poweredOff: boolean;
  hit: boolean;
  /** While this lasts, the node looks healthy and starts no container. */
  badDuring: Spell | undefined;
  readonly zone: string;
  readonly address: string;
  readonly pods: Set<PodRecord>;
}

type PodListener = (pod: PodRecord, previous: Pod | undefined) => void;

/** What the parts of the cluster share: the stored objects, and the truth behind them. */
export class ClusterState {
  readonly nodeKeepByPool = new Map<string | undefined, Millis>();
  readonly store = new ObjectStore();
  readonly breakages = new Breakages();
  /** Whether Karpenter launches the nodes, rather than an autoscaler that serves any pod. */
  karpenter = false;
  /** By uid. */
  readonly pods = new Map<string, PodRecord>();
  /** Those that have a Node, by name. */
  readonly nodes = new Map<string, NodeRecord>();
  /** Every node so far, oldest first. */
  readonly launchedNodes: NodeRecord[] = [];
  readonly counters: ClusterCounters = {
    requests: 0,
    writes: 0,
    foreignWrites: 0,
    killedBusy: 0,
    lostJobs: 0,
  };
  private readonly foreignUids = new Set<string>();
  private readonly podListeners: PodListener[] = [];
  private readonly listeners = new Set<(change: ClusterChange) => void>();

  constructor(readonly options: ClusterOptions) {
    if (!Number.isInteger(options.podsPerNode) || options.podsPerNode < 1) {
      throw new RangeError(`podsPerNode must be a whole number from 1, not ${options.podsPerNode}`);
    }
    this.store.watch(({ type, object }) => {
      if (object.kind === "Pod") this.podStored(object, type === "DELETED");
    });
  }

  now(): Millis {
    return this.options.timeline.now();
  }

  after(delay: Millis, step: () => void): () => void {
    return this.options.timeline.after(Math.max(0, delay), step);
  }

  between(least: Millis, most: Millis): Millis {
    return least + Math.floor(this.options.random() * (most - least));
  }

  hex(digits: number): string {
    let text = "";
    while (text.length < digits)
      text += this.between(0, 2 ** 24)
        .toString(16)
        .padStart(6, "0");
    return text.slice(0, digits);
  }

  uuid(): string {
    return `${this.hex(8)}-${this.hex(4)}-4${this.hex(3)}-a${this.hex(3)}-${this.hex(12)}`;
  }

  /** The fields that the server sets on a new object. */
  identity(): Pick<Metadata, "uid" | "creationTimestamp"> {
    return { uid: this.uuid(), creationTimestamp: timestamp(this.now()) };
  }

  markForeign(object: ApiObject): void {
    this.foreignUids.add(object.metadata.uid);
  }

  isForeign(object: ApiObject): boolean {
    return this.foreignUids.has(object.metadata.uid);
  }

  recordOf(object: Pod): PodRecord {
    const pod = this.pods.get(object.metadata.uid);
    if (!pod) throw new Error(`Pod ${object.metadata.name} is not in the cluster`);
    return pod;
  }

  podNamed(name: string): PodRecord | undefined {
    for (const namespace of this.options.namespaces) {
      const object = this.store.get("Pod", namespace, name);
      if (object) return this.recordOf(object);
    }
    return undefined;
  }

  setStatus(pod: PodRecord, status: PodStatus): void {
    if (!pod.gone) this.store.put({ ...pod.object, status });
  }

  /** Returns the object as the deletion left it. With any grace, it is for the kubelet to finish. */
  deletePod(pod: PodRecord, graceSeconds = pod.object.spec.terminationGracePeriodSeconds ?? 0): Pod {
    if (pod.gone) return pod.object;
    const { metadata, spec } = pod.object;
    const grace = isFinished(pod.object) || !spec.nodeName ? 0 : graceSeconds;
    const earlier = metadata.deletionGracePeriodSeconds;
    if (earlier !== undefined && earlier <= grace) return pod.object;
    const marked = this.store.put({
      ...pod.object,
      metadata: {
        ...metadata,
        generation: (metadata.generation ?? 1) + (earlier === undefined ? 1 : 0),
        deletionTimestamp: timestamp(this.now() + grace * SECOND),
        deletionGracePeriodSeconds: grace,
      },
    });
    return grace === 0 ? this.store.remove(marked) : marked;
  }

  /** The same, when a client of the API is the cause. */
  deletePodOnRequest(pod: PodRecord, graceSeconds?: number): Pod {
    const first = !pod.object.metadata.deletionTimestamp;
    pod.deletedOnRequest ||= first;
    if (first && pod.process?.state === "busy") this.counters.killedBusy += 1;
    return this.deletePod(pod, graceSeconds);
  }

  /** For the cluster's own parts, which may write only on a later step. `previous` is undefined for a new pod. */
  onPod(listener: PodListener): void {
    this.podListeners.push(listener);
  }

  onChange(listener: (change: ClusterChange) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  announce(change: ClusterChange): void {
    for (const listener of this.listeners) listener(change);
  }

  private podStored(object: Pod, gone: boolean): void {
    const known = this.pods.get(object.metadata.uid);
    const previous = known?.object;
    const pod = known ?? this.track(object);
    pod.object = object;
    pod.gone = gone;
    pod.node ??= object.spec.nodeName ? this.nodes.get(object.spec.nodeName) : undefined;
    if (gone) {
      this.pods.delete(object.metadata.uid);
      pod.node?.pods.delete(pod);
    } else {
      pod.node?.pods.add(pod);
    }
    for (const listener of this.podListeners) listener(pod, previous);
    this.announce({ kind: gone ? "pod-gone" : known ? "pod-changed" : "pod-created", pod });
  }

  private poolOf({ metadata: { labels = {} } }: Pod): string | undefined {
    return labels[POOL_LABEL] ?? this.podNamed(labels[JOB_POD_LABEL] ?? "")?.pool;
  }

  private track(object: Pod): PodRecord {
    const foreign = this.isForeign(object);
    const pod: PodRecord = {
      name: object.metadata.name,
      createdAt: this.now(),
      foreign,
      pool: foreign ? undefined : this.poolOf(object),
      object,
      node: undefined,
      process: undefined,
      jitConfig: undefined,
      stoppedAt: undefined,
      gone: false,
      deletedOnRequest: false,
      breakages: foreign ? new Map() : this.breakages.affecting(object),
    };
    this.pods.set(object.metadata.uid, pod);
    return pod;
  }
}
