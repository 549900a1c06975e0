import { dig } from "../config/values.ts";
import type { CompleteSet, ImportedPool } from "./arc-set.ts";
import { inside, type Located } from "./documents.ts";
import type { Report } from "./report.ts";
import { type Mapping, mapping, type Path, walk, withoutBlanks } from "./tree.ts";

/** With these on a pod, a deployment tool would take it for its own, and might prune it. */
const TRACKING =
  /^((meta\.)?helm\.sh|argocd\.argoproj\.io|\w+\.toolkit\.fluxcd\.io)\/|^app\.kubernetes\.io\/(managed-by|instance)$|^kubectl\.kubernetes\.io\/last-applied-configuration$/;
/** What the chart and the controller write on an AutoscalingRunnerSet. */
const BOOKKEEPING =
  /^actions\.github\.com\/|^app\.kubernetes\.io\/(name|version|component|part-of)$|^runner-(scale-set-id|group-name|spec-hash)$/;
const ROLE_ANNOTATION = "eks.amazonaws.com/role-arn";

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
      for (const [key, value] of kept) result[key] = typeof value === "object" ? value : String(value);
    }
    return result;
  };
  return withoutBlanks({ labels: gather("labels"), annotations: gather("annotations") });
}

/** What to say of a service account's metadata, which a pool has no key for. */
export function accountAnnotations(metadata: unknown): string {
  const role = dig(metadata, "annotations", ROLE_ANNOTATION);
  const printed = "rollcall manifests prints the accounts that ARC's chart made";
  return typeof role === "string"
    ? `${printed}, but not their annotations. Annotate this one again with ${ROLE_ANNOTATION}=${role}`
    : `${printed}, by name alone.`;
}

/** A pod may select on, or read, a label that ARC set. All pools get those, since one may select another's pods. */
export function keepSelectedLabels(pools: readonly ImportedPool[], report: Report): void {
  const selected = new Set<unknown>();
  for (const { template } of pools) {
    walk(template.spec, (value, path) => {
      if (path.at(-1) === "fieldPath") selected.add(/^metadata\.labels\['(.*)'\]$/.exec(String(value))?.[1]);
      else if (path.at(-2) === "matchLabels") selected.add(path.at(-1));
      else if (
        /(^|\.)(labelSelector\.matchExpressions\.\d+\.key|(mis)?matchLabelKeys\.\d+)$/.test(path.join("."))
      )
        selected.add(value);
    });
  }
  for (const { set, template } of pools) {
    const own = mapping(template.metadata?.labels);
    const written = mapping(dig(set.value, "template", "metadata", "labels"));
    const added = Object.entries({ ...labelsFromArc(set), ...written }).filter(
      ([key]) => selected.has(key) && !(key in own),
    );
    if (added.length === 0) continue;
    template.metadata = { ...template.metadata, labels: { ...own, ...Object.fromEntries(added) } };
    report.note(
      set,
      ["template"],
      `keeps ${added.map(([key]) => key).join(", ")} as pod labels, since a template refers to them.`,
    );
  }
}

function labelsFromArc({ kind, name, namespace, url }: CompleteSet): Mapping {
  if (kind === "legacy") return { "runner-deployment-name": name, "actions-runner": "" };
  const [owner, repository] = URL.parse(url)?.pathname.split("/").filter(Boolean) ?? [];
  const scope =
    owner === "enterprises"
      ? { "actions.github.com/enterprise": repository }
      : { "actions.github.com/organization": owner, "actions.github.com/repository": repository };
  return withoutBlanks({
    "actions.github.com/scale-set-name": name,
    "actions.github.com/scale-set-namespace": namespace,
    ...scope,
    "actions-ephemeral-runner": "True",
    "app.kubernetes.io/name": name,
    "app.kubernetes.io/instance": name,
    "app.kubernetes.io/component": "runner",
    "app.kubernetes.io/part-of": "gha-runner-scale-set",
  });
}
