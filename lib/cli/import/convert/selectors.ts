import { selectorSchema, selects } from "../../../clients/kubernetes/label-selector.ts";
import { dig } from "../../../config/values.ts";
import type { ImportedPool, PlacedSet } from "../arc-set.ts";
import { kindOf, type Located, nameOf, namespaceOf } from "../documents.ts";
import { mentionsRunners } from "../find/signs.ts";
import type { Report } from "../report.ts";
import { at, list, type Mapping, mapping, text, walk, withoutBlanks } from "../tree.ts";

/** Their values change with each release of the chart or template, or they have ARC change the pod. */
const CANNOT_KEEP = [
  "app.kubernetes.io/version",
  "helm.sh/chart",
  "pod-template-hash",
  "runner-template-hash",
  "actions-runner-controller/inject-registration-token",
];
const KEY_OF_EXPRESSION =
  /(?<!nodeSelectorTerms\.\d+|preference)\.matchExpressions\.\d+\.key$|[mM]atchLabelKeys\.\d+$/;

/** A label that something selects pods by. With no `values` or `namespace`, any may do. */
interface Selection {
  key: string;
  values?: unknown[];
  namespace?: string;
  by: string;
  mentionsRunners: boolean;
}

/** Policies go on selecting the pods, also those that are not in the input. All pools' templates count, since one may select another's pods. */
export function keepSelectable(
  pools: readonly ImportedPool[],
  others: readonly Located[],
  report: Report,
): void {
  const selections = [
    ...pools.flatMap(({ template }) => selectionsIn(template.spec, "a template")),
    ...others.flatMap((each) => selectionsIn(each.value, `the ${kindOf(each)} ${nameOf(each)}`)),
  ];
  const budgets = others.filter((each) => kindOf(each) === "PodDisruptionBudget");
  for (const pool of pools) {
    keepLabels(pool, selections, report);
    yieldToBudget(pool, budgets, report);
  }
  const mayBeOurs = (each: Selection, { set }: ImportedPool): boolean =>
    each.mentionsRunners
      ? reaches(each, set)
      : set.namespace !== undefined && each.namespace === set.namespace;
  const lost = selections.filter(
    (each) => CANNOT_KEEP.includes(each.key) && pools.some((pool) => mayBeOurs(each, pool)),
  );
  for (const { key, by } of lost)
    report.notes.push({
      path: "",
      message: `warning: ${by} selects pods by ${key}, which Rollcall's pods do not have, so it will no longer apply to jobs. Select rollcall/pool.`,
    });
  if (pools.some(({ set }) => set.kind !== "legacy"))
    report.notes.push({
      path: "template.metadata.labels",
      message: "has the labels that ARC gave each pod, so that policies which select them still apply.",
    });
}

function selectionsIn(object: unknown, by: string): Selection[] {
  const found: Pick<Selection, "key" | "values">[] = [];
  walk(object, (value, path) => {
    const [parent, key] = [path.at(-2), String(path.at(-1))];
    if (typeof value === "object") return;
    // Cilium puts a label's source before it, and Calico writes a selector as an expression.
    if (parent === "matchLabels" || parent === "selector")
      found.push({ key: key.replace(/^\w+:/, ""), values: [value] });
    else if (key === "selector" || key === "fieldPath")
      found.push(...(String(value).match(/[\w./-]+/g) ?? []).map((word) => ({ key: word })));
    else if (KEY_OF_EXPRESSION.test(path.join("."))) {
      const values = list(at(object, [...path.slice(0, -1), "values"]));
      found.push({ key: String(value), values: values.length > 0 ? values : undefined });
    }
  });
  const isOurs = found.length > 0 && mentionsRunners(object);
  // A policy looks beyond its own namespace only by speaking of others.
  const isLocal = !/namespace/i.test(JSON.stringify(dig(object, "spec") ?? {}));
  const namespace = isLocal ? text(dig(object, "metadata", "namespace")) : undefined;
  return found.map((each) => ({ ...each, by, namespace, mentionsRunners: isOurs }));
}

function reaches({ namespace }: Selection, set: PlacedSet): boolean {
  return !namespace || !set.namespace || namespace === set.namespace;
}

function keepLabels({ set, template }: ImportedPool, selections: readonly Selection[], report: Report): void {
  const { always, ifSelected } = labelsFromArc(set);
  const labels = { ...always, ...mapping(template.metadata?.labels) };
  const candidates = { ...ifSelected, ...mapping(dig(set.value, "template", "metadata", "labels")) };
  for (const [key, value] of Object.entries(candidates).filter(([key]) => !(key in labels))) {
    const selection = selections.find(
      (each) => each.key === key && (each.values?.includes(value) ?? true) && reaches(each, set),
    );
    if (!selection) continue;
    labels[key] = value;
    const danger =
      set.kind === "legacy" && key in ifSelected
        ? " The legacy controller takes any pod with this label for its own. Uninstall it before you deploy, or select rollcall/pool and remove the label."
        : "";
    report.note(
      set,
      ["template"],
      `${danger && "warning: "}keeps the label ${key}, since ${selection.by} selects by it.${danger}`,
    );
  }
  if (set.kind === "legacy" && !Object.keys(ifSelected).some((key) => key in labels))
    report.note(
      set,
      ["template"],
      `warning: the pods lose the labels ${Object.keys(ifSelected).join(" and ")}, so a NetworkPolicy that selects those no longer confines jobs. Add such policies to the command, or have them select rollcall/pool.`,
    );
  template.metadata = withoutBlanks({ ...template.metadata, labels });
}

/** With `ifSelected` a controller or a deployment tool would take the pod for its own. */
function labelsFromArc({
  kind,
  name,
  namespace,
  url,
  object,
}: PlacedSet): Record<"always" | "ifSelected", Mapping> {
  const objectName = kind === "values" ? name.replaceAll("_", "-") : ((object && nameOf(object)) ?? name);
  if (kind === "legacy")
    return { always: {}, ifSelected: { "runner-deployment-name": objectName, "actions-runner": "" } };
  const fromChart = {
    "app.kubernetes.io/name": name,
    "app.kubernetes.io/instance": name,
    "app.kubernetes.io/managed-by": "Helm",
  };
  const handedDown: Mapping =
    kind === "values" ? fromChart : mapping(dig(object?.value, "metadata", "labels"));
  const [owner, repository] = URL.parse(url)?.pathname.split("/").filter(Boolean) ?? [];
  const scope = owner === "enterprises" ? { enterprise: repository } : { organization: owner, repository };
  const always = {
    "actions.github.com/scale-set-name": objectName,
    "actions.github.com/scale-set-namespace": namespace,
    ...Object.fromEntries(
      Object.entries(scope).map(([key, value]) => [
        `actions.github.com/${key}`,
        value && asLabelValue(value),
      ]),
    ),
    "actions-ephemeral-runner": "True",
    "app.kubernetes.io/name": handedDown["app.kubernetes.io/name"],
    "app.kubernetes.io/component": "runner",
    "app.kubernetes.io/part-of": "gha-runner-scale-set",
  };
  const ifSelected = Object.entries(handedDown).filter(([key]) => !CANNOT_KEEP.includes(key));
  return { always: withoutBlanks(always), ifSelected: Object.fromEntries(ifSelected) };
}

/** As ARC's controller makes one of an owner's or a repository's name. */
function asLabelValue(name: string): string {
  return name.length > 63 ? `${name.slice(0, 58)}-trim` : name.replace(/^[-_.]+|[-_.]+$/g, "");
}

function yieldToBudget(
  { set, keys, template }: ImportedPool,
  budgets: readonly Located[],
  report: Report,
): void {
  const budget = budgets.find(
    (each) =>
      (namespaceOf(each) ?? set.namespace) === (set.namespace ?? namespaceOf(each)) &&
      selects(
        selectorSchema.safeParse(dig(each.value, "spec", "selector")).data,
        mapping(template.metadata?.labels),
      ),
  );
  if (!budget) return;
  keys.disruptionBudget = false;
  report.note(
    budget,
    [],
    `warning: selects the pods of ${set.pool}, and Kubernetes evicts no pod that has two budgets, so that pool has disruptionBudget: false. Rollcall's own budget holds only busy runners: to use it, delete this one and that key.`,
  );
}
