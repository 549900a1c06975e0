import { selects } from "../../clients/kubernetes/label-selector.ts";
import type { SandboxNode } from "./ground-truth.ts";
import { HOSTNAME_LABEL, isFinished, type Pod } from "./objects.ts";

function termsOf({ spec }: Pod) {
  return spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
}

/** Karpenter launches no node for a pod that selects nodes by name or by hostname. */
export function karpenterIgnores(pod: Pod): boolean {
  const picksNodes = termsOf(pod)?.some(
    ({ matchFields, matchExpressions }) =>
      matchFields?.length || matchExpressions?.some(({ key }) => key === HOSTNAME_LABEL),
  );
  return picksNodes || pod.spec.nodeSelector?.[HOSTNAME_LABEL] !== undefined;
}

/** Whether the pod's required affinities let it onto the node. Only its name and these labels are held against it. */
export function mayRunOn(
  pod: Pod,
  node: Pick<SandboxNode, "name" | "pods">,
  labels: Record<string, string> = {},
): boolean {
  const known = { ...labels, "metadata.name": node.name, [HOSTNAME_LABEL]: node.name };
  const allowed = termsOf(pod)?.some(({ matchFields = [], matchExpressions = [] }) =>
    selects(
      { matchExpressions: [...matchFields, ...matchExpressions].filter(({ key }) => key in known) },
      known,
    ),
  );
  if (allowed === false) return false;
  return [...node.pods].every(
    ({ object }) => isFinished(object) || !(repels(pod, object) || repels(object, pod)),
  );
}

function repels(pod: Pod, other: Pod): boolean {
  const terms = pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const { labels = {}, namespace } = other.metadata;
  return terms.some(
    ({ topologyKey, labelSelector, namespaces }) =>
      topologyKey === HOSTNAME_LABEL &&
      (namespaces ?? [pod.metadata.namespace]).some((each) => each === namespace) &&
      selects(labelSelector, labels),
  );
}
