import type { SandboxNode } from "./ground-truth.ts";
import { HOSTNAME_LABEL, isFinished, type Pod } from "./objects.ts";

interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

/** Whether the pod's required affinities let it onto the node. Only a node's name is held against it. */
export function mayRunOn(pod: Pod, node: Pick<SandboxNode, "name" | "pods">): boolean {
  const terms =
    pod.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const names = { "metadata.name": node.name, [HOSTNAME_LABEL]: node.name };
  const allowed = terms?.some(({ matchFields = [], matchExpressions = [] }) =>
    [...matchFields, ...matchExpressions].every((each) => !(each.key in names) || holds(each, names)),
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
