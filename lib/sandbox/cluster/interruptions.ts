import { MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import type { Fleet } from "./fleet.ts";
import type { Interruption, NodeInterruption } from "./ground-truth.ts";
import type { Kubelets } from "./kubelets.ts";
import { KARPENTER_TAINT, type NodeLifecycle } from "./node-lifecycle.ts";
import { heldByBudget, optsOut, optsOutOfKarpenter } from "./opt-outs.ts";
import type { ClusterState, NodeRecord } from "./state.ts";

/** From the time on the warning. */
const SPOT = { drained: 110 * SECOND, gone: 120 * SECOND };
/** From the runner's exit. */
const LATE_WARNING = { issuedBefore: 5 * SECOND, deliveredAfter: 30 * SECOND };
const KARPENTER = { reactsAfter: SECOND, retriesEvery: SECOND };
const UPGRADE_RETRY = 5 * SECOND;
const DEAD_NODE_DELETED = MINUTE;
const MAINTENANCE_NOTICE = 10 * MINUTE;
const NOT_READY_REPLACED = 6 * MINUTE;
const BLIP = 2 * MINUTE;
const LOW_MEMORY =
  "The node was low on resource: memory. Threshold quantity: 600Mi, available: 598236Ki. Container runner was using 1766412Ki, request is 0, has larger consumption of memory. ";
const OWN_STORAGE = "Pod ephemeral local storage usage exceeds the total limit of containers 5Mi. ";

/** The ways in which EC2 takes a spot instance back. */
export const SPOT_RECLAIMS: readonly Interruption[] = [
  "spot",
  "spot-late",
  "spot-karpenter",
  "spot-undrained",
];

/** The course that each kind of interruption takes. */
export class Interruptions {
  private readonly courses: Record<NodeInterruption, (node: NodeRecord) => void> = {
    spot: (node) => {
      this.reclaim(node, this.state.now());
      this.warnOfSpot(node);
    },
    "spot-karpenter": (node) => {
      this.courses["spot-undrained"](node);
      this.state.after(KARPENTER.reactsAfter, () => {
        this.fleet.markDeleted(node);
        this.fleet.taintForRemoval(node, KARPENTER_TAINT);
        this.lifecycle.drainPatiently(
          node,
          KARPENTER.retriesEvery,
          (pod) => optsOutOfKarpenter(pod) || heldByBudget(pod),
        );
      });
    },
    "spot-undrained": (node) => {
      this.condemn(node, SPOT.gone);
      this.warnOfSpot(node);
    },
    upgrade: (node) => {
      this.fleet.cordon(node);
      this.lifecycle.drainPatiently(node, UPGRADE_RETRY, heldByBudget);
    },
    "spot-late": (node) => {
      const issuedAt = this.state.now() - LATE_WARNING.issuedBefore;
      this.reclaim(node, issuedAt);
      this.state.after(LATE_WARNING.deliveredAfter, () => this.fleet.announcer.spotWarning(node, issuedAt));
      for (const worker of this.kubelets.on(node).values()) worker.signalFromOutside({ code: 1 });
    },
    drain: (node) => this.lifecycle.drain(node),
    "power-off": (node) => {
      this.lifecycle.powerOff(node);
      this.state.after(DEAD_NODE_DELETED, () => this.lifecycle.remove(node));
    },
    delete: (node) => {
      for (const pod of [...node.pods]) this.state.deletePod(pod, 0);
    },
    rebalance: (node) => this.fleet.announcer.rebalanceHint(node),
    maintenance: (node) => {
      this.condemn(node, MAINTENANCE_NOTICE);
      this.fleet.announcer.maintenance(node, this.state.now() + MAINTENANCE_NOTICE);
    },
    "scale-in": (node) => {
      this.reclaim(node, this.state.now());
      node.warnedAt ??= this.state.now();
      this.fleet.announcer.scaleIn(node);
    },
    reservation: (node) => {
      this.reclaim(node, this.state.now());
      node.warnedAt ??= this.state.now();
      this.fleet.announcer.reservationWarning(node);
    },
    terminate: (node) => this.lifecycle.remove(node),
    "karpenter-taint": (node) => this.taintAndReclaim(node, KARPENTER_TAINT),
    "autoscaler-taint": (node) => this.taintAndReclaim(node, "ToBeDeletedByClusterAutoscaler"),
    "handler-taint": (node) => this.taintAndReclaim(node, "aws-node-termination-handler/spot-itn"),
    "rebalance-taint": (node) =>
      this.fleet.setTaint(node, "aws-node-termination-handler/rebalance-recommendation", ["NoSchedule"]),
    cordon: (node) => this.fleet.cordon(node),
    "node-deletion": (node) => {
      this.fleet.markDeleted(node);
      this.reclaim(node, this.state.now());
    },
    "not-ready": (node) => {
      this.lifecycle.markNotReady(node);
      this.condemn(node, NOT_READY_REPLACED);
    },
    consolidate: (node) => this.lifecycle.drain(node),
    "node-pressure": (node) => {
      this.fleet.setCondition(node, {
        type: "MemoryPressure",
        status: "True",
        reason: "KubeletHasInsufficientMemory",
      });
      this.fleet.setTaint(node, "node.kubernetes.io/memory-pressure", ["NoSchedule"]);
      for (const worker of this.kubelets.on(node).values()) worker.evict(LOW_MEMORY);
    },
    blip: (node) => {
      this.lifecycle.silence(node);
      this.state.after(BLIP, () => this.lifecycle.restore(node));
    },
  };

  constructor(
    private readonly state: ClusterState,
    private readonly fleet: Fleet,
    private readonly kubelets: Kubelets,
    private readonly lifecycle: NodeLifecycle,
  ) {}

  hit(podName: string, how: Interruption): void {
    const pod = this.state.podNamed(podName);
    if (!pod?.node)
      throw new Error(`Cannot interrupt ${podName}: ${pod ? "it has no node yet" : "there is no such pod"}`);
    const { node } = pod;
    if (how === "own-storage-limit") {
      this.kubelets.on(node).get(pod)?.end({ reason: "Evicted", message: OWN_STORAGE, disruption: false });
    } else {
      this.hitNode(node, how);
    }
  }

  hitNode(node: NodeRecord, how: NodeInterruption): void {
    if (how === "consolidate" && [...node.pods].some(({ object }) => optsOut(object) || heldByBudget(object)))
      return;
    node.hit = true;
    node.reclaimed ||= SPOT_RECLAIMS.includes(how);
    this.courses[how](node);
    this.state.announce({ kind: "node-hit", node });
  }

  private warnOfSpot(node: NodeRecord): void {
    node.warnedAt ??= this.state.now();
    this.fleet.announcer.spotWarning(node, this.state.now());
  }

  private taintAndReclaim(node: NodeRecord, taint: string): void {
    this.fleet.taintForRemoval(node, taint);
    this.reclaim(node, this.state.now(), taint);
  }

  private reclaim(node: NodeRecord, warnedAt: Millis, taint?: string): void {
    const elapsed = this.state.now() - warnedAt;
    this.state.after(SPOT.drained - elapsed, () => this.lifecycle.drain(node, taint));
    this.condemn(node, SPOT.gone - elapsed);
  }

  private condemn(node: NodeRecord, left: Millis): void {
    node.warned = true;
    this.state.after(left, () => this.lifecycle.remove(node));
  }
}
