import type { Millis } from "../../core/time.ts";
import { mayRunOn } from "./affinity.ts";
import type { Spell } from "./breakages.ts";
import { capacityAskedBy } from "./capacity.ts";
import { type Fleet, load } from "./fleet.ts";
import { isFinished } from "./objects.ts";
import { withCondition } from "./pod-status.ts";
import type { ClusterState, NodeRecord, PodRecord } from "./state.ts";

const SCHEDULING_DELAY: readonly [Millis, Millis] = [10, 100];
const NO_ROOM =
  "0/1 nodes are available: 1 Insufficient cpu. no new claims to deallocate, preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.";

/** Binds each new pod to a node with room, or to a new one. */
export class Scheduler {
  /** Nodes that may have room, so that placing a pod does not visit every node. */
  private readonly candidates = new Set<NodeRecord>();
  private readonly badNodes = new Map<Spell, NodeRecord>();

  constructor(
    private readonly state: ClusterState,
    private readonly fleet: Fleet,
  ) {}

  start(): void {
    this.state.onPod((pod, previous) => {
      if (!previous && !pod.object.spec.nodeName) this.scheduleSoon(pod);
      if (pod.node && (pod.gone || isFinished(pod.object))) this.candidates.add(pod.node);
    });
  }

  private scheduleSoon(pod: PodRecord): void {
    this.state.after(this.state.between(...SCHEDULING_DELAY), () => this.schedule(pod));
  }

  private schedule(pod: PodRecord): void {
    if (pod.gone) return;
    const { state } = this;
    const { object } = pod;
    const shortage = shortageFor(pod);
    if (shortage) {
      const observedGeneration = object.metadata.generation;
      const condition = { type: "PodScheduled", status: "False", reason: "Unschedulable", message: NO_ROOM };
      state.setStatus(pod, withCondition(object, { ...condition, observedGeneration }, state.now()));
      shortage.whenOver(() => this.scheduleSoon(pod));
      return;
    }
    const node = this.choose(pod);
    this.candidates.add(node);
    this.spoil(node, pod.breakages.get("bad-node"));
    const status = withCondition(object, { type: "PodScheduled", status: "True" }, state.now());
    state.store.put({ ...object, spec: { ...object.spec, nodeName: node.name }, status });
  }

  private choose(pod: PodRecord): NodeRecord {
    for (const [spell, node] of this.badNodes) {
      if (spell.lasts && this.hasRoom(node) && this.accepts(node, pod)) return node;
    }
    for (const node of this.candidates) {
      if (!this.hasRoom(node)) this.candidates.delete(node);
      else if (this.accepts(node, pod)) return node;
    }
    return this.fleet.launch(capacityAskedBy(pod.object) ?? "spot");
  }

  private hasRoom(node: NodeRecord): boolean {
    const { podsPerNode } = this.state.options;
    return !node.gone && load(node) < podsPerNode && !(node.hit && podsPerNode === 1);
  }

  private accepts(node: NodeRecord, pod: PodRecord): boolean {
    if ((capacityAskedBy(pod.object) ?? node.capacity) !== node.capacity) return false;
    return !node.silent && !this.fleet.objectOf(node)?.spec.taints && mayRunOn(pod.object, node);
  }

  private spoil(node: NodeRecord, spell: Spell | undefined): void {
    if (!spell?.lasts || this.badNodes.has(spell)) return;
    node.badDuring = spell;
    this.badNodes.set(spell, node);
  }
}

function shortageFor({ breakages, object }: PodRecord): Spell | undefined {
  const noSpot = capacityAskedBy(object) === "spot" ? breakages.get("no-spot") : undefined;
  return [breakages.get("unschedulable"), noSpot].find((spell) => spell?.lasts);
}
