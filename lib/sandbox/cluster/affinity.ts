import type { SandboxNode } from "./ground-truth.ts";
import { HOSTNAME_LABEL, isFinished, type Pod } from "./objects.ts";

interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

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
    [...matchFields, ...matchExpressions].every((each) => !(each.key in known) || holds(each, known)),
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
      labelSelector &&
      (namespaces ?? [pod.metadata.namespace]).some((each) => each === namespace) &&
      Object.entries(labelSelector.matchLabels ?? {}).every(([key, value]) => labels[key] === value) &&
      (labelSelector.matchExpressions ?? []).every((each) => holds(each, labels)),
  );
}

function holds({ key, operator, values = [] }: Requirement, labels: Record<string, string>): boolean {
  const value = labels[key];
  if (operator === "Exists" || operator === "DoesNotExist")
    return (value !== undefined) === (operator === "Exists");
  return (value !== undefined && values.includes(value)) === (operator === "In");
}
