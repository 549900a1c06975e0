import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import {
  fileOf,
  folderOf,
  inside,
  itemsOf,
  kindOf,
  type Located,
  nameOf,
  objectBeside,
  placeOf,
  textAt,
} from "../documents.ts";
import type { Inputs } from "../inputs.ts";
import { KUSTOMIZE_BUILD } from "../render.ts";
import { at, isBlank, mapping, walk } from "../tree.ts";
import { sourcesOf } from "./argo.ts";
import { isBelow } from "./repository-files.ts";
import { CHART, mentionsRunners, namesChart } from "./signs.ts";
import { holdsValues } from "./values.ts";

// Tools that change or make runner sets are not imitated. A document of theirs stops the import.

const FLUX_CHANGES = [
  "patches",
  "patchesStrategicMerge",
  "patchesJson6902",
  "postBuild",
  "targetNamespace",
  "components",
  "commonMetadata",
  "images",
  "namePrefix",
  "nameSuffix",
  "kubeConfig",
];
const ARGO_CHANGES = [
  ["kustomize"],
  ["plugin"],
  ["directory", "jsonnet"],
  ["directory", "include"],
  ["directory", "exclude"],
];
const ONLY_LISTS = ["apiVersion", "kind", "metadata", "resources"];
/** Kinds that name ARC's chart or repeat a set's values, and install nothing. */
const PASSIVE =
  /^(Secret|OCIRepository|CustomResourceDefinition|AutoscalingListener|EphemeralRunner(Set)?|Runner(Set|ReplicaSet)?)$/;
const PATCHABLE = /^(HelmRelease|Application|HorizontalRunnerAutoscaler|ConfigMap)$/;
/** In a block of text: a release's YAML, or a command of a task or a pipeline. */
const INSTALLS = /^[ \t]*(githubConfigUrl|chart):|\bhelm (install|upgrade|template)\b/m;

export function isKustomization(document: Located): boolean {
  if (textAt(document, "apiVersion")?.includes("fluxcd.io")) return false;
  const byName = /^kustomization\.ya?ml$/.test(posix.basename(fileOf(document))) && !kindOf(document);
  return byName || /^(Kustomization|Component)$/.test(kindOf(document) ?? "");
}

/** The file of a tool such as helmfile, Fleet or Ansible: it has no kind, and names a chart as values never do. */
export function isInstaller(document: Located): boolean {
  let found = itemsOf(inside(document, "releases")).some((each) => textAt(each, "name"));
  walk(document.value, (value, path) => {
    const isChartKey = /^chart(_?(ref|name))?$/i.test(String(path.at(-1)));
    found ||= isChartKey && typeof value === "string" && CHART.test(value);
  });
  return found || at(document.value, ["helmfiles"]) !== undefined;
}

/** `rest` are the documents that no set has drawn on. Returns those that it has nothing to say of. */
export function refuseUnapplied(
  rest: readonly Located[],
  sets: readonly Located[],
  inputs: Inputs,
): Located[] {
  const { report, files } = inputs;
  const used = [...inputs.used];
  const named = new Set(files.filter(({ inFolder }) => !inFolder).map(({ name }) => name));
  const involved = filesInvolved(sets, rest.filter(isKustomization));
  const mayBear = (document: Located, folder?: string): boolean =>
    named.has(fileOf(document)) ||
    (involved.has(fileOf(document)) && isKustomization(document)) ||
    mentionsRunners(document.value) ||
    (folder !== undefined && [...involved].some((file) => isBelow(file, folder)));

  return rest.filter((document) => {
    const before = report.mistakes.length;
    const kind = kindOf(document);
    const original = originalOf(document, used);
    if (original || (isJsonPatch(document) && mayBear(document))) {
      const what = original ? `a patch or a variant of ${placeOf(original)}` : "a patch";
      report.cannotApply(document, [], `is ${what}, and is not applied.`, KUSTOMIZE_BUILD);
    } else if (isKustomization(document)) {
      if (mayBear(document)) checkKustomization(document, sets, inputs);
    } else if (kind === "Kustomization") {
      const key = FLUX_CHANGES.find((each) => !isBlank(at(document.value, ["spec", each])));
      const folder = textAt(document, "spec", "path") ?? ".";
      const render = ["flux", "build", "kustomization", nameOf(document) ?? "NAME", "--path", folder];
      if (key && mayBear(document, folder))
        report.cannotApply(
          document,
          ["spec", key],
          "changes what Flux installs, and is not applied.",
          render,
        );
    } else if (kind === "Application" || kind === "ApplicationSet") checkArgo(document, mayBear, inputs);
    else if (!kind && isInstaller(document)) {
      const isHelmfile = ["releases", "helmfiles"].some((key) => at(document.value, [key]));
      if (mayBear(document))
        report.cannotApply(
          document,
          [],
          `is ${isHelmfile ? "a helmfile" : "another tool's file"}, whose releases are not applied.`,
          isHelmfile ? ["helmfile", "template", "-f", fileOf(document)] : undefined,
        );
    } else if (!PASSIVE.test(kind ?? "") && holdsSet(document))
      report.cannotApply(
        document,
        [],
        `this ${kind ?? "document"} holds a runner set or its values, and is not applied.`,
      );
    return report.mistakes.length === before;
  });
}

/** The object that a set has drawn on, if this is another version of it and no release of its own. */
function originalOf(document: Located, used: readonly Located[]): Located | undefined {
  const kind = kindOf(document) ?? "";
  const isRelease =
    textAt(document, "spec", "chart", "spec", "chart") ??
    textAt(document, "spec", "chartRef", "name") ??
    sourcesOf(document).find((source) => textAt(source, "repoURL"));
  if (isRelease || !PATCHABLE.test(kind)) return undefined;
  const original = objectBeside(document, used, kind, nameOf(document));
  return isDeepStrictEqual(original?.value, document.value) ? undefined : original;
}

/** Each operation of its list is a document. */
function isJsonPatch(document: Located): boolean {
  return Boolean(textAt(document, "op") && textAt(document, "path"));
}

function holdsSet(document: Located): boolean {
  const { metadata: _, status: __, ...body } = mapping(document.value);
  let found = holdsValues(body) || isInstaller({ ...document, value: body });
  walk(body, (value) => {
    found ||= typeof value === "string" && namesChart(value) && INSTALLS.test(value);
  });
  return found;
}

function resourcesOf(kustomization: Located): string[] {
  return ["resources", "bases", "components"]
    .flatMap((key) => itemsOf(inside(kustomization, key)))
    .map((each) => posix.join(folderOf(kustomization), textAt(each) ?? ""))
    .map((path) => path.replace(/\/$/, ""));
}

/** The sets' files, and each Kustomization that takes one in, however many lie between. */
function filesInvolved(sets: readonly Located[], kustomizations: readonly Located[]): Set<string> {
  const involved = new Set(sets.map(fileOf));
  const listing = kustomizations.map((each) => ({
    file: fileOf(each),
    lists: [folderOf(each), ...resourcesOf(each)],
  }));
  // A Set's iterator also visits what is added meanwhile.
  for (const file of involved) {
    for (const each of listing)
      if (each.lists.includes(file) || each.lists.includes(posix.dirname(file))) involved.add(each.file);
  }
  return involved;
}

/** One that only lists files changes nothing, if they are the very files that are here. */
function checkKustomization(document: Located, sets: readonly Located[], { files, report }: Inputs): void {
  const entries = mapping(document.value);
  const keys = Object.keys(entries).filter((key) => !ONLY_LISTS.includes(key) && !isBlank(entries[key]));
  const render = [
    "kustomize",
    "build",
    ...(keys.includes("helmCharts") ? ["--enable-helm"] : []),
    folderOf(document),
  ];
  const resources = resourcesOf(document);
  const missing = resources.find(
    (path) => !files.some(({ name }) => name === path || name.startsWith(`${path}/`)),
  );
  const unlisted = sets.find(
    (set) => folderOf(set) === folderOf(document) && !resources.includes(fileOf(set)),
  );
  const objection =
    (keys.length > 0 && `this Kustomization has ${keys.join(", ")}, which the import does not apply.`) ||
    (missing && `this Kustomization lists ${missing}, which is not among the files.`) ||
    (unlisted && `this Kustomization does not list ${fileOf(unlisted)}, which holds a set.`);
  if (objection) report.cannotApply(document, keys.slice(0, 1), objection, render);
}

function checkArgo(
  document: Located,
  mayBear: (document: Located, folder?: string) => boolean,
  { report }: Inputs,
): void {
  if (kindOf(document) === "ApplicationSet") {
    const folders = sourcesOf(inside(document, "spec", "template")).map((source) => textAt(source, "path"));
    // A generator can fill in any folder.
    if (folders.some((folder) => mayBear(document, folder?.replace(/[^/]*\{\{.*/, ""))))
      report.cannotApply(document, [], "the Applications that this ApplicationSet generates are not here.");
    return;
  }
  for (const source of sourcesOf(document)) {
    const path = ARGO_CHANGES.find((each) => !isBlank(at(source.value, each)));
    if (path && mayBear(document, textAt(source, "path")))
      report.cannotApply(source, path, "changes what Argo installs, and is not applied.", [
        "argocd",
        "app",
        "manifests",
        nameOf(document) ?? "NAME",
      ]);
  }
}
