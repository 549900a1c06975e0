import { MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import { NOT_READY_TAINT, noExecuteToleration, UNREACHABLE_TAINT } from "./defaults.ts";
import { type Fleet, KUBELET_READY, load } from "./fleet.ts";
import type { Kubelets } from "./kubelets.ts";
import { isFinished, type Pod } from "./objects.ts";
import { disruptionTarget, withCondition } from "./pod-status.ts";
import type { ClusterState, NodeRecord, PodRecord } from "./state.ts";

const HEARTBEAT_GRACE = 50 * SECOND;
const POD_GC_DELAY = [40 * SECOND, 80 * SECOND] as const;
/** From giving up an empty node to the end of its instance, and so of its Node. */
const SHUTDOWN = MINUTE;
const KUBELET_UNHEARD = {
  type: "Ready",
  status: "Unknown",
  reason: "NodeStatusUnknown",
  message: "Kubelet stopped posting node status.",
};

const RUNTIME_DOWN = {
  type: "Ready",
  status: "False",
  reason: "KubeletNotReady",
  message: "container runtime network not ready",
};

export const KARPENTER_TAINT = "karpenter.sh/disrupted";

/** What the control plane and the autoscaler do about nodes that are silent, drained, gone or empty. */
export class NodeLifecycle {
  /** The steps to cancel if a silent node comes back. */
  private readonly silences = new WeakMap<NodeRecord, (() => void)[]>();
  private readonly scaleAways = new Map<NodeRecord, () => void>();

  constructor(
    private readonly state: ClusterState,
    private readonly fleet: Fleet,
    private readonly kubelets: Kubelets,
  ) {
    state.onPod(({ node }) => node && this.watchEmptiness(node));
  }

  silence(node: NodeRecord): void {
    if (node.silent) return;
    node.silent = true;
    this.silences.set(node, [this.state.after(HEARTBEAT_GRACE, () => this.markUnreachable(node))]);
  }

  restore(node: NodeRecord): void {
    if (node.poweredOff || !node.silent) return;
    node.silent = false;
    for (const cancel of this.silences.get(node) ?? []) cancel();
    this.fleet.setCondition(node, KUBELET_READY);
    this.fleet.setTaint(node, UNREACHABLE_TAINT, []);
    this.kubelets.reconnect(node);
    this.watchEmptiness(node);
  }

  powerOff(node: NodeRecord): void {
    node.poweredOff = true;
    if (node.pods.size > 0) this.silence(node);
    node.silent = true;
    for (const worker of this.kubelets.on(node).values()) worker.halt();
  }

  /** Takes every pod, as a drain does that overrides budgets or has run out of time. */
  drain(node: NodeRecord, taint = KARPENTER_TAINT): void {
    if (node.gone) return;
    node.draining = true;
    this.fleet.taintForRemoval(node, taint);
    this.state.announce({ kind: "node-hit", node });
    for (const pod of [...node.pods]) this.evict(pod);
  }

  /** Evicts each pod as soon as `waitsFor` lets it go, and gives the node up once it is empty. */
  drainPatiently(node: NodeRecord, retry: Millis, waitsFor: (pod: Pod) => boolean): void {
    if (node.gone) return;
    node.draining = true;
    for (const pod of [...node.pods]) {
      const { object } = pod;
      if (!isFinished(object) && !object.metadata.deletionTimestamp && !waitsFor(object)) this.evict(pod);
    }
    if (load(node) === 0) this.release(node);
    else this.state.after(retry, () => this.drainPatiently(node, retry, waitsFor));
  }

  /** Starts or stops the countdown to the removal of an empty node. */
  watchEmptiness(node: NodeRecord): void {
    const cancel = this.scaleAways.get(node);
    if (load(node) > 0) {
      cancel?.();
      this.scaleAways.delete(node);
    } else if (!cancel && node.removedAt === undefined) {
      const keep = node.draining
        ? 0
        : (this.state.nodeKeepByPool.get(node.pool) ?? this.state.options.nodeKeep ?? 0);
      this.scaleAways.set(
        node,
        this.state.after(keep, () => this.scaleAway(node)),
      );
    }
  }

  remove(node: NodeRecord): void {
    if (node.gone) return;
    this.powerOff(node);
    this.fleet.remove(node);
    if (node.pods.size === 0) return;
    this.state.announce({ kind: "node-hit", node });
    this.state.after(this.state.between(...POD_GC_DELAY), () => {
      for (const pod of [...node.pods]) this.collect(pod);
    });
  }

  /** Its kubelet still reports, and its containers still run. */
  markNotReady(node: NodeRecord): void {
    this.markUnfit(node, RUNTIME_DOWN, NOT_READY_TAINT);
  }

  private markUnreachable(node: NodeRecord): void {
    this.silences.get(node)?.push(...this.markUnfit(node, KUBELET_UNHEARD, UNREACHABLE_TAINT));
  }

  /** Returns what cancels each of the evictions that follow. */
  private markUnfit(node: NodeRecord, condition: typeof KUBELET_READY, taint: string): (() => void)[] {
    if (node.gone) return [];
    const { state } = this;
    const evictions: (() => void)[] = [];
    this.fleet.setCondition(node, condition);
    this.fleet.setTaint(node, taint, ["NoSchedule", "NoExecute"]);
    for (const pod of node.pods) {
      const ready = pod.object.status.conditions?.find(({ type }) => type === "Ready");
      if (ready?.status === "True") {
        state.setStatus(pod, withCondition(pod.object, { ...ready, status: "False" }, state.now()));
      }
      const seconds = noExecuteToleration(pod.object.spec, taint)?.tolerationSeconds;
      if (seconds === undefined) continue;
      const evict = () =>
        this.disrupt(pod, "DeletionByTaintManager", "Taint manager: deleting due to NoExecute taint");
      evictions.push(state.after(seconds * SECOND, evict));
    }
    return evictions;
  }

  private evict(pod: PodRecord): void {
    this.disrupt(pod, "EvictionByEvictionAPI", "Eviction API: evicting");
  }

  private disrupt(pod: PodRecord, reason: string, message: string): void {
    if (!isFinished(pod.object)) {
      this.state.setStatus(
        pod,
        withCondition(pod.object, disruptionTarget(reason, message), this.state.now()),
      );
    }
    this.state.deletePod(pod);
  }

  private collect(pod: PodRecord): void {
    if (!isFinished(pod.object)) {
      const condition = {
        ...disruptionTarget("DeletionByPodGC", "PodGC: node no longer exists"),
        observedGeneration: pod.object.metadata.generation,
      };
      this.state.setStatus(pod, {
        ...withCondition(pod.object, condition, this.state.now()),
        phase: "Failed",
      });
    }
    this.state.deletePod(pod, 0);
  }

  private scaleAway(node: NodeRecord): void {
    this.scaleAways.delete(node);
    if (node.badDuring?.lasts) node.badDuring.whenOver(() => this.watchEmptiness(node));
    // A warned or silent node already has an end, or a return, of its own.
    else if (!node.warned && !node.silent) this.release(node);
  }

  private release(node: NodeRecord): void {
    if (node.removedAt !== undefined) return;
    node.removedAt = this.state.now();
    this.state.after(SHUTDOWN, () => this.remove(node));
  }
}
