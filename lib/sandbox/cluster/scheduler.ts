import { type Millis, SECOND } from "../../core/util/time.ts";
import { karpenterIgnores, mayRunOn } from "./affinity.ts";
import type { Spell } from "./breakages.ts";
import { type Capacity, capacityAskedBy } from "./capacity.ts";
import { type Fleet, load, offeringLabels } from "./fleet.ts";
import { NODE_DEFECTS } from "./ground-truth.ts";
import type { NodeLifecycle } from "./node-lifecycle.ts";
import { isFinished } from "./objects.ts";
import { withCondition } from "./pod-status.ts";
import type { ClusterState, NodeRecord, PodRecord } from "./state.ts";

const SCHEDULING_DELAY: readonly [Millis, Millis] = [10, 100];
const RETRY_INTERVAL = 10 * SECOND;
const NO_ROOM =
  "0/1 nodes are available: 1 Insufficient cpu. no new claims to deallocate, preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.";

/** One pool's share of the cluster, so that placing a pod visits few nodes. */
interface NodeGroup {
  /** Ready nodes that may have room. */
  open: Set<NodeRecord>;
  /** Nodes on their way, oldest first, each with the pods that count on it. */
  launching: Map<NodeRecord, Set<PodRecord>>;
}

/** Binds each new pod to a node of its pool that has room, or has it wait for a new one. */
export class Scheduler {
  private readonly groups = new Map<string | undefined, NodeGroup>();
  private readonly badNodes = new Map<Spell, NodeRecord>();

  constructor(
    private readonly state: ClusterState,
    private readonly fleet: Fleet,
    private readonly lifecycle: NodeLifecycle,
  ) {}

  start(): void {
    this.state.onPod((pod, previous) => {
      const { node } = pod;
      if (!previous && !pod.object.spec.nodeName) this.scheduleSoon(pod);
      if (!node && pod.gone) this.stopWaiting(pod);
      if (!node || !(pod.gone || isFinished(pod.object))) return;
      const { open, launching } = this.groupOf(node);
      open.add(node);
      if (launching.size > 0) this.state.after(0, () => this.fill(node));
    });
  }

  private scheduleSoon(pod: PodRecord): void {
    this.state.after(this.state.between(...SCHEDULING_DELAY), () => this.schedule(pod));
  }

  private schedule(pod: PodRecord): void {
    if (pod.gone) return;
    const shortage = shortageFor(pod);
    const node = shortage ? undefined : this.readyNodeFor(pod);
    if (node) this.bind(pod, node);
    else if (shortage) shortage.whenOver(() => this.scheduleSoon(pod));
    else this.awaitNode(pod);
    if (!pod.node) this.markUnschedulable(pod);
  }

  private readyNodeFor(pod: PodRecord): NodeRecord | undefined {
    for (const [spell, node] of this.badNodes) {
      if (!spell.lasts) this.badNodes.delete(spell);
      else if (this.attracts(node, spell) && this.accepts(node, pod)) return node;
    }
    const { open } = this.groupOf(pod);
    for (const node of open) {
      if (!this.hasRoom(node)) open.delete(node);
      else if (this.accepts(node, pod)) return node;
    }
    return undefined;
  }

  private awaitNode(pod: PodRecord): void {
    const { state } = this;
    const { launching } = this.groupOf(pod);
    for (const [node, pods] of launching) {
      if (pods.size >= state.options.podsPerNode || !this.suits(node, pod, pods)) continue;
      pods.add(pod);
      return;
    }
    const capacity = capacityAskedBy(pod.object) ?? "spot";
    const zone = this.zoneFor(pod, capacity);
    if (!zone) {
      pod.unprovisionable = true;
      state.after(RETRY_INTERVAL, () => this.schedule(pod));
      return;
    }
    const node = this.fleet.launch(capacity, pod.pool, zone);
    launching.set(node, new Set([pod]));
    if (node.readyAt === node.launchedAt) this.join(node);
    else state.after(node.readyAt - node.launchedAt, () => this.join(node));
  }

  /** Undefined if no node is launched for the pod. */
  private zoneFor({ object }: PodRecord, capacity: Capacity): string | undefined {
    const zones = this.fleet.nextZones();
    if (!this.state.karpenter) return zones[0];
    if (karpenterIgnores(object)) return undefined;
    const empty = { name: "", pods: new Set<PodRecord>() };
    return zones.find((zone) => mayRunOn(object, empty, offeringLabels({ zone, capacity })));
  }

  private stopWaiting(pod: PodRecord): void {
    for (const pods of this.groupOf(pod).launching.values()) pods.delete(pod);
  }

  private join(node: NodeRecord): void {
    const { open, launching } = this.groupOf(node);
    const expected = launching.get(node) ?? [];
    launching.delete(node);
    this.fleet.register(node);
    open.add(node);
    for (const pod of expected) this.bind(pod, node);
    this.fill(node);
    this.lifecycle.watchEmptiness(node);
  }

  /** A waiting pod takes the first room that appears, whichever node was launched for it. */
  private fill(node: NodeRecord): void {
    for (const pods of this.groupOf(node).launching.values()) {
      for (const pod of pods) {
        if (!this.hasRoom(node)) return;
        if (!this.accepts(node, pod)) continue;
        pods.delete(pod);
        this.bind(pod, node);
      }
    }
  }

  private bind(pod: PodRecord, node: NodeRecord): void {
    const { object } = pod;
    for (const defect of NODE_DEFECTS) this.spoil(node, pod.breakages.get(defect));
    const status = withCondition(object, { type: "PodScheduled", status: "True" }, this.state.now());
    this.state.store.put({ ...object, spec: { ...object.spec, nodeName: node.name }, status });
  }

  private markUnschedulable(pod: PodRecord): void {
    const { state } = this;
    const observedGeneration = pod.object.metadata.generation;
    const condition = { type: "PodScheduled", status: "False", reason: "Unschedulable", message: NO_ROOM };
    state.setStatus(pod, withCondition(pod.object, { ...condition, observedGeneration }, state.now()));
  }

  private hasRoom(node: NodeRecord): boolean {
    const { podsPerNode } = this.state.options;
    return node.removedAt === undefined && load(node) < podsPerNode && !(node.hit && podsPerNode === 1);
  }

  /** A node on which pods fail at once is never full. */
  private attracts(node: NodeRecord, { how }: Spell): boolean {
    return how === "bad-node" ? this.hasRoom(node) : node.removedAt === undefined && !node.hit;
  }

  private accepts(node: NodeRecord, pod: PodRecord): boolean {
    return !node.silent && !this.fleet.objectOf(node)?.spec.taints && this.suits(node, pod, node.pods);
  }

  /** Whether the pod may go on the node, beside these pods. Without Karpenter, any type or zone is to be had. */
  private suits(node: NodeRecord, pod: PodRecord, pods: ReadonlySet<PodRecord>): boolean {
    const { name, pool, capacity } = node;
    const open = pool === pod.pool || (node.badDuring?.lasts && node.badDuring.selects(pod.object));
    if (!open || (capacityAskedBy(pod.object) ?? capacity) !== capacity) return false;
    return mayRunOn(pod.object, { name, pods }, this.state.karpenter ? offeringLabels(node) : undefined);
  }

  private spoil(node: NodeRecord, spell: Spell | undefined): void {
    if (!spell?.lasts || this.badNodes.has(spell)) return;
    node.badDuring = spell;
    this.badNodes.set(spell, node);
  }

  private groupOf({ pool }: NodeRecord | PodRecord): NodeGroup {
    const group = this.groups.get(pool) ?? { open: new Set(), launching: new Map() };
    this.groups.set(pool, group);
    return group;
  }
}

export function shortageFor({ breakages, object }: PodRecord): Spell | undefined {
  const noSpot = capacityAskedBy(object) === "spot" ? breakages.get("no-spot") : undefined;
  return [breakages.get("unschedulable"), noSpot].find((spell) => spell?.lasts);
}
