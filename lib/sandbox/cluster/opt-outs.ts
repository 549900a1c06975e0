import { BUSY_LABEL } from "../../core/model/names.ts";
import { isFinished, type Pod } from "./objects.ts";

/** Whether the pod keeps Karpenter, cluster-autoscaler or Ocean from giving up its node. */
export function optsOut(pod: Pod): boolean {
  const { annotations = {}, labels = {}, deletionTimestamp } = pod.metadata;
  if (isFinished(pod) || deletionTimestamp) return false;
  return (
    optsOutOfKarpenter(pod) ||
    annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] === "false" ||
    labels["spotinst.io/restrict-scale-down"] === "true"
  );
}

export function optsOutOfKarpenter({ metadata }: Pod): boolean {
  return metadata.annotations?.["karpenter.sh/do-not-disrupt"] === "true";
}

/** Whether the disruption budget of `rollcall manifests` makes the eviction API refuse the pod. */
export function heldByBudget({ metadata, status }: Pod): boolean {
  return (
    metadata.labels?.[BUSY_LABEL] !== undefined &&
    !metadata.deletionTimestamp &&
    status.phase === "Running" &&
    status.conditions?.find(({ type }) => type === "Ready")?.status === "True"
  );
}
