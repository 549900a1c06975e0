import { dig } from "../../../config/values.ts";
import { count } from "../../../core/util/text.ts";
import { type ArcSet, AUTOSCALER } from "../arc-set.ts";
import { accountAnnotations } from "../convert/accounts.ts";
import {
  inside,
  kindOf,
  type Located,
  layered,
  nameOf,
  namespaceOf,
  nearestFirst,
  objectBeside,
  textAt,
  under,
} from "../documents.ts";
import type { Inputs } from "../inputs.ts";
import type { Report } from "../report.ts";
import { applicationReader, withDestination } from "./argo.ts";
import { fromHelmRelease } from "./flux.ts";
import { mentionsRunners } from "./signs.ts";
import { isInstaller, isKustomization, refuseUnapplied } from "./unapplied.ts";
import { fromValuesFiles, isChart, isValuesFile } from "./values-files.ts";

const BY_HAND = "Write its pool by hand.";
const WHY_LEFT_OUT = new Map([
  ["HorizontalRunnerAutoscaler", "Its RunnerDeployment is not in these files, or has another autoscaler."],
  ["RunnerSet", `Rollcall's runners keep no volumes between jobs. ${BY_HAND}`],
  ["Runner", `Unless a RunnerDeployment made it, it is a single runner. ${BY_HAND}`],
]);
/** These install things that are not in the input. */
const INSTALLERS = ["Application", "HelmRelease", "Kustomization"];

/** Every runner set in the documents. The others are reported, and stop the import if they bear on a set. */
export function findSets(inputs: Inputs, given: { bases: readonly Located[]; hasNames: boolean }): ArcSet[] {
  const { documents, used, report } = inputs;
  const readers = new Map([
    ["HelmRelease", fromHelmRelease],
    ["Application", applicationReader(inputs)],
    ["AutoscalingRunnerSet", fromRendered],
    ["RunnerDeployment", fromDeployment],
  ]);
  const objects = documents.flatMap((document) => {
    const sets = readers.get(kindOf(document) ?? "")?.(document, inputs) ?? [];
    if (sets.length > 0) used.add(document);
    return sets.flatMap((set) => withDestination(set, inputs));
  });
  const unused = (): Located[] => documents.filter((each) => !used.has(each) && !isChart(each));
  const files = unused().filter((each) => isValuesFile(each) && !isKustomization(each) && !isInstaller(each));
  const sets = [...objects, ...fromValuesFiles(files, given, inputs)];

  const sources = sets.map((set) => set.object ?? set);
  reportLeftOut(refuseUnapplied(unused(), sources, inputs), report);
  return sets;
}

function reportLeftOut(documents: readonly Located[], report: Report): void {
  const unrelated = documents.filter((document) => {
    const kind = kindOf(document) ?? "document";
    const mayInstall =
      INSTALLERS.includes(kind) && !isKustomization(document) && mentionsRunners(document.value);
    const isRunnersAccount = kind === "ServiceAccount" && mentionsRunners(document.value);
    const why =
      WHY_LEFT_OUT.get(kind) ??
      (isRunnersAccount ? accountAnnotations(dig(document.value, "metadata")) : undefined) ??
      (mayInstall ? "If it installs runner sets, add their files." : undefined);
    if (why)
      report.note(document, [], `warning: ${[kind, nameOf(document)].join(" ").trim()} is left out. ${why}`);
    return !why;
  });
  const kinds = [...new Set(unrelated.map((each) => kindOf(each) ?? "no kind"))];
  if (unrelated.length > 0)
    report.notes.push({
      path: "",
      message: `Not imported, and to be kept if the runners need them: ${count(unrelated.length, "other document")} (${kinds.join(", ")}).`,
    });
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
  const autoscalers = documents.filter((each) => {
    if (kindOf(each) !== "HorizontalRunnerAutoscaler") return false;
    const target = inside(each, "spec", "scaleTargetRef");
    return objectBeside(each, [deployment], kindOf(target) ?? "RunnerDeployment", textAt(target, "name"));
  });
  const [autoscaler] = nearestFirst(deployment, autoscalers);
  if (autoscaler) used.add(autoscaler);
  const layers = [
    inside(deployment, "spec"),
    ...(autoscaler ? [under(AUTOSCALER, inside(autoscaler, "spec"))] : []),
  ];
  const namespace = namespaceOf(deployment) ?? (autoscaler && namespaceOf(autoscaler));
  return [{ kind: "legacy", ...layered(layers), name: nameOf(deployment), namespace, object: deployment }];
}
