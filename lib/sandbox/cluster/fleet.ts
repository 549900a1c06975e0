import { Announcer, REGION } from "./announcer.ts";
import { CAPACITY_LABEL, type Capacity } from "./capacity.ts";
import { HOSTNAME_LABEL, isFinished, type Node, timestamp } from "./objects.ts";
import type { ClusterState, NodeRecord } from "./state.ts";

type NodeCondition = NonNullable<Node["status"]["conditions"]>[number];

const ZONES = "abc";

export const KUBELET_READY = {
  type: "Ready",
  status: "True",
  reason: "KubeletReady",
  message: "kubelet is posting ready status",
};

export function offeringLabels({
  zone,
  capacity,
}: Pick<NodeRecord, "zone" | "capacity">): Record<string, string> {
  return {
    "node.kubernetes.io/instance-type": "m7i.xlarge",
    "topology.kubernetes.io/zone": zone,
    [CAPACITY_LABEL]: capacity,
  };
}

/** Finished pods take no room. */
export function load(node: NodeRecord): number {
  let count = 0;
  for (const pod of node.pods) if (!isFinished(pod.object)) count += 1;
  return count;
}

/** The EC2 instances, their Node objects and their events. */
export class Fleet {
  readonly announcer: Announcer;

  constructor(private readonly state: ClusterState) {
    this.announcer = new Announcer(state);
  }

  /** Every zone, beginning with the one whose turn it is. */
  nextZones(): string[] {
    const turn = this.state.launchedNodes.length + 1;
    return [...ZONES].map((_, index) => REGION + ZONES.charAt((turn + index) % ZONES.length));
  }

  /** Starts an instance, which has no Node until `register`. */
  launch(capacity: Capacity, pool: string | undefined, zone: string): NodeRecord {
    const { state } = this;
    const number = state.launchedNodes.length + 1;
    const network = 10 + (state.options.ordinal ?? 0);
    const address = [network, ...[16, 8, 0].map((shift) => (number >> shift) & 0xff)].join(".");
    const node: NodeRecord = {
      name: `ip-${address.replaceAll(".", "-")}.ec2.internal`,
      instanceId: `i-0${state.hex(16)}`,
      zone,
      address,
      capacity,
      pool,
      launchedAt: state.now(),
      readyAt: state.now() + (state.options.nodeStart ?? 0),
      warnedAt: undefined,
      removedAt: undefined,
      reclaimed: false,
      warned: false,
      silent: false,
      draining: false,
      gone: false,
      poweredOff: false,
      hit: false,
      badDuring: undefined,
      pods: new Set(),
    };
    state.launchedNodes.push(node);
    return node;
  }

  register(node: NodeRecord): void {
    this.state.nodes.set(node.name, node);
    this.state.store.put(this.nodeObject(node));
    this.announcer.stateChanges(node, "pending", "running");
  }

  /** Ends the instance and deletes its Node. */
  remove(node: NodeRecord): void {
    const object = this.objectOf(node);
    if (!object) return;
    node.gone = true;
    node.removedAt ??= this.state.now();
    this.state.nodes.delete(node.name);
    this.state.store.remove(object);
    this.announcer.stateChanges(node, "shutting-down", "terminated");
  }

  objectOf(node: NodeRecord): Node | undefined {
    return this.state.store.get("Node", undefined, node.name);
  }

  /** Leaves the node with exactly these effects for the key. */
  setTaint(node: NodeRecord, key: string, effects: string[]): void {
    const object = this.objectOf(node);
    if (!object) return;
    const timeAdded = timestamp(this.state.now());
    const taints = [
      ...(object.spec.taints ?? []).filter((taint) => taint.key !== key),
      ...effects.map((effect) => ({ key, effect, ...(effect === "NoExecute" && { timeAdded }) })),
    ];
    this.state.store.put({
      ...object,
      spec: { ...object.spec, taints: taints.length > 0 ? taints : undefined },
    });
  }

  /** How an autoscaler says that the node is going. */
  taintForRemoval(node: NodeRecord, key: string): void {
    node.warnedAt ??= this.state.now();
    this.setTaint(node, key, ["NoSchedule"]);
  }

  setCondition(node: NodeRecord, condition: NodeCondition): void {
    const object = this.objectOf(node);
    if (!object) return;
    const conditions = object.status.conditions?.map((each) =>
      each.type === condition.type ? this.dated(condition) : each,
    );
    this.state.store.put({ ...object, status: { ...object.status, conditions } });
  }

  cordon(node: NodeRecord): void {
    const object = this.objectOf(node);
    if (!object) return;
    this.state.store.put({ ...object, spec: { ...object.spec, unschedulable: true } });
    this.setTaint(node, "node.kubernetes.io/unschedulable", ["NoSchedule"]);
  }

  /** The Node is deleted, but a finalizer keeps it until its instance has ended. */
  markDeleted(node: NodeRecord): void {
    const object = this.objectOf(node);
    if (!object) return;
    const marks = {
      deletionTimestamp: timestamp(this.state.now()),
      finalizers: ["karpenter.sh/termination"],
    };
    this.state.store.put({ ...object, metadata: { ...marks, ...object.metadata } });
  }

  private dated(condition: NodeCondition): NodeCondition {
    const now = timestamp(this.state.now());
    return { ...condition, lastHeartbeatTime: now, lastTransitionTime: now };
  }

  private nodeObject({ name, zone, instanceId, address, capacity }: NodeRecord): Node {
    const labels = {
      [HOSTNAME_LABEL]: name,
      "kubernetes.io/os": "linux",
      "topology.kubernetes.io/region": REGION,
      ...offeringLabels({ zone, capacity }),
    };
    const enoughMemory = { type: "MemoryPressure", status: "False", reason: "KubeletHasSufficientMemory" };
    return {
      kind: "Node",
      apiVersion: "v1",
      metadata: { name, labels, ...this.state.identity() },
      spec: { providerID: `aws:///${zone}/${instanceId}` },
      status: {
        allocatable: { pods: String(this.state.options.podsPerNode) },
        conditions: [this.dated(enoughMemory), this.dated(KUBELET_READY)],
        addresses: [{ type: "InternalIP", address }],
      },
    };
  }
}
