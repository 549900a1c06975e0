import type { CapacityType, NodeFacts } from "../model/node.ts";
import type { Millis } from "../util/time.ts";
import { conditionOf, type Node, timeOf } from "./kubernetes-objects.ts";

/** In the order in which a pod that avoids an offering asks for another, so that leaving spot comes last. */
export const OFFERING_LABELS = [
  "node.kubernetes.io/instance-type",
  "topology.kubernetes.io/zone",
  "karpenter.sh/capacity-type",
];

const LEAVING_TAINTS = new Set([
  "karpenter.sh/disrupted",
  "ToBeDeletedByClusterAutoscaler",
  "aws-node-termination-handler/spot-itn",
  "aws-node-termination-handler/scheduled-maintenance",
  "aws-node-termination-handler/asg-lifecycle-termination",
]);

const REBALANCE_TAINT = "aws-node-termination-handler/rebalance-recommendation";

/** The labels of Karpenter and Auto Mode, of managed node groups, and of Ocean. */
const CAPACITY_LABELS = [
  "karpenter.sh/capacity-type",
  "eks.amazonaws.com/capacityType",
  "spotinst.io/node-lifecycle",
];
const ON_DEMAND = /^(on[-_]demand|od|reserved)$/i;

function capacityOf({ metadata: { labels } }: Node): CapacityType | undefined {
  const values = CAPACITY_LABELS.map((label) => labels?.[label] ?? "");
  if (values.some((value) => /spot/i.test(value))) return "spot";
  return values.some((value) => ON_DEMAND.test(value)) ? "on-demand" : undefined;
}

function taintsOf({ spec }: Node): string[] | undefined {
  const binding = spec?.taints?.filter(({ effect }) => effect === "NoSchedule" || effect === "NoExecute");
  const keys = new Set(binding?.map(({ key }) => key));
  // The scheduler honours a cordon before the node controller has added its taint.
  if (spec?.unschedulable) keys.add("node.kubernetes.io/unschedulable");
  return keys.size > 0 ? [...keys].sort() : undefined;
}

/** No node means that a read by name found it gone. */
export function nodeFacts(node: Node | undefined, seenAt: Millis): NodeFacts {
  if (!node) return { goneAt: seenAt, seenAt };
  const ready = conditionOf(node, "Ready");
  const taint = node.spec?.taints?.find(({ key }) => LEAVING_TAINTS.has(key));
  const changedAt = timeOf(ready?.lastTransitionTime) ?? seenAt;
  const removedAt = timeOf(node.metadata.deletionTimestamp) ?? (taint && (timeOf(taint.timeAdded) ?? seenAt));
  const hinted = node.spec?.unschedulable || node.spec?.taints?.some(({ key }) => key === REBALANCE_TAINT);
  return {
    instance: /\/(i-[0-9a-f]+)$/.exec(node.spec?.providerID ?? "")?.[1],
    capacity: capacityOf(node),
    offering: OFFERING_LABELS.map((label) => node.metadata.labels?.[label] ?? ""),
    taints: taintsOf(node),
    silentSince: ready?.status === "Unknown" ? changedAt : undefined,
    leavingSince: removedAt ?? (ready?.status === "False" ? changedAt : undefined),
    notReady: (isNotReady(node) && removedAt === undefined) || undefined,
    hintedSince: hinted ? seenAt : undefined,
    cordoned: node.spec?.unschedulable || undefined,
    seenAt,
  };
}

function isNotReady(node: Node): boolean {
  return (conditionOf(node, "Ready")?.status ?? "True") !== "True";
}

/** One node alone is never the control plane's trouble, however small the cluster. */
export function isWidespread(notReady: number, nodes: number): boolean {
  return notReady > 1 && notReady > nodes / 2;
}

export function inCluster(facts: NodeFacts, widespread: boolean): NodeFacts {
  return widespread && facts.notReady ? { ...facts, widespread } : facts;
}
