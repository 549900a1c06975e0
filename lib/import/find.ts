import { dig, isMapping } from "../config/values.ts";
import { type ArcSet, AUTOSCALER } from "./arc-set.ts";
import {
  inside,
  kindOf,
  type Located,
  layered,
  nameOf,
  namespaceOf,
  objectBeside,
  textAt,
  under,
} from "./documents.ts";
import { accountAnnotations } from "./metadata.ts";
import type { Report } from "./report.ts";
import { releasesOf, setsInValues } from "./values.ts";
import { fromApplication, fromHelmRelease, type Inputs } from "./wrappers.ts";

const READERS = new Map([
  ["HelmRelease", fromHelmRelease],
  ["Application", fromApplication],
  ["AutoscalingRunnerSet", fromRendered],
  ["RunnerDeployment", fromDeployment],
]);

const WHY_LEFT_OUT = new Map([
  ["Secret", "Secrets are not imported."],
  ["HorizontalRunnerAutoscaler", "Its RunnerDeployment is not in these files, or has another autoscaler."],
  ["RunnerSet", "Rollcall's runners keep no volumes between jobs. Write its pool by hand."],
  ["ApplicationSet", "Import its Applications: kubectl get applications -A -o yaml"],
]);

/** Every runner set in the documents. The other documents are reported. */
export function findSets(documents: readonly Located[], report: Report): ArcSet[] {
  const inputs: Inputs = { documents, used: new Set(), report };
  const objects = documents.flatMap((document) => {
    const sets = READERS.get(kindOf(document) ?? "")?.(document, inputs) ?? [];
    if (sets.length > 0) inputs.used.add(document);
    return sets;
  });

  const rest = documents.filter((each) => !inputs.used.has(each));
  const isValuesFile = (each: Located): boolean =>
    isMapping(each.value) && !kindOf(each) && !textAt(each, "apiVersion");
  for (const other of rest.filter((each) => !isValuesFile(each))) {
    const kind = kindOf(other) ?? "this document";
    const why =
      kind === "ServiceAccount" ? accountAnnotations(dig(other.value, "metadata")) : WHY_LEFT_OUT.get(kind);
    report.note(
      other,
      [],
      `${[kind, nameOf(other)].join(" ").trim()} is left out. ${why ?? "It holds no runner set."}`,
    );
  }
  const bare = releasesOf(rest.filter(isValuesFile), report).flatMap((values) => {
    const sets = setsInValues(values, {}, report);
    if (sets.length === 0) report.note(values, [], "this document is left out. It holds no runner set.");
    return sets;
  });
  return [...objects, ...bare];
}

function fromRendered(object: Located, { documents, used }: Inputs): ArcSet[] {
  const roleName = textAt(
    object,
    "metadata",
    "annotations",
    "actions.github.com/cleanup-kubernetes-mode-role-name",
  );
  const role = objectBeside(object, documents, "Role", roleName ?? `${nameOf(object)}-gha-rs-kube-mode`);
  if (role) used.add(role);
  return [
    {
      kind: "rendered",
      ...layered([inside(object, "spec")]),
      name: nameOf(object),
      namespace: namespaceOf(object),
      object,
      role,
    },
  ];
}

function fromDeployment(deployment: Located, { documents, used }: Inputs): ArcSet[] {
  const autoscaler = documents.find((each) => {
    if (kindOf(each) !== "HorizontalRunnerAutoscaler") return false;
    const target = inside(each, "spec", "scaleTargetRef");
    return objectBeside(each, [deployment], kindOf(target) ?? "RunnerDeployment", textAt(target, "name"));
  });
  if (autoscaler) used.add(autoscaler);
  const layers = [
    inside(deployment, "spec"),
    ...(autoscaler ? [under(AUTOSCALER, inside(autoscaler, "spec"))] : []),
  ];
  const namespace = namespaceOf(deployment) ?? (autoscaler && namespaceOf(autoscaler));
  return [{ kind: "legacy", ...layered(layers), name: nameOf(deployment), namespace }];
}
