import { isFinished, type Pod } from "./objects.ts";

/** Whether the pod keeps Karpenter, cluster-autoscaler or Ocean from giving up its node. */
export function optsOut(pod: Pod): boolean {
  const { annotations = {}, labels = {}, deletionTimestamp } = pod.metadata;
  if (isFinished(pod) || deletionTimestamp) return false;
  return (
    annotations["karpenter.sh/do-not-disrupt"] === "true" ||
    annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] === "false" ||
    labels["spotinst.io/restrict-scale-down"] === "true"
  );
}
