import type { CompleteSet } from "../arc-set.ts";
import { inside, type Located } from "../documents.ts";
import type { Report } from "../report.ts";
import { type Mapping, mapping, type Path, withoutBlanks } from "../tree.ts";

/** With these on a pod, a deployment tool would take it for its own, and might prune it. */
const TRACKING =
  /^((meta\.)?helm\.sh|argocd\.argoproj\.io|\w+\.toolkit\.fluxcd\.io)\/|^app\.kubernetes\.io\/(managed-by|instance)$|^kubectl\.kubernetes\.io\/last-applied-configuration$/;
/** What the chart and the controller write on an AutoscalingRunnerSet. */
const BOOKKEEPING =
  /^actions\.github\.com\/|^app\.kubernetes\.io\/(name|version|component|part-of)$|^runner-(scale-set-id|group-name|spec-hash)$/;
/** The values of autoscalers' annotations that keep a pod's node. */
const PINS = new Map([
  ["karpenter.sh/do-not-disrupt", "true"],
  ["karpenter.sh/do-not-evict", "true"],
  ["cluster-autoscaler.kubernetes.io/safe-to-evict", "false"],
]);

/** The pod's labels and annotations: the template's, over those that ARC handed down from `inherited`. */
export function podMetadata(
  set: CompleteSet,
  inherited: readonly [Located, Path][],
  report: Report,
): Mapping {
  const own: Path = ["template", "metadata"];
  report.leftovers(set, own, ["labels", "annotations"], () => "Rollcall sets a pod's other metadata.");
  const gather = (field: string): Mapping => {
    const result: Mapping = {};
    for (const [source, parent] of [...inherited, [set, own] as const]) {
      const path = [...parent, field];
      const entries = Object.entries(mapping(inside(source, ...path).value));
      const isDropped = (key: string): boolean =>
        TRACKING.test(key) || (parent !== own && BOOKKEEPING.test(key));
      const dropped = entries.map(([key]) => key).filter(isDropped);
      const kept = entries.filter(([key]) => !isDropped(key));
      if (dropped.length > 0)
        report.note(
          source,
          path,
          `dropped, as Helm's, Argo's, Flux's, kubectl's or ARC's own: ${dropped.join(", ")}.`,
        );
      if (kept.length > 0 && parent !== own)
        report.note(
          source,
          path,
          `added to the template, so that each pod has them: ${kept.map(([key]) => key).join(", ")}.`,
        );
      for (const [key] of kept.filter(([key, value]) => PINS.get(key) === String(value)))
        report.note(
          source,
          [...path, key],
          "warning: is kept, and pins the nodes of idle runners too. Rollcall's shield marks a pod while it has a job, so remove it.",
        );
      for (const [key, value] of kept) result[key] = typeof value === "object" ? value : String(value);
    }
    return result;
  };
  return withoutBlanks({ labels: gather("labels"), annotations: gather("annotations") });
}
