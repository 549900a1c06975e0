import { dig } from "../config/values.ts";
import type { ArcSet } from "./arc-set.ts";
import { assigned, parsePath, parseValue } from "./assignments.ts";
import {
  embedded,
  inside,
  itemsOf,
  kindOf,
  type Located,
  layered,
  nameOf,
  namespaceOf,
  objectBeside,
  textAt,
} from "./documents.ts";
import type { Report } from "./report.ts";
import { isBlank } from "./tree.ts";
import { CHART, setPaths, setsInValues } from "./values.ts";

export interface Inputs {
  documents: readonly Located[];
  /** Those that a set has drawn on. */
  used: Set<Located>;
  report: Report;
}

export function fromHelmRelease(release: Located, inputs: Inputs): ArcSet[] {
  const spec = inside(release, "spec");
  const chart = textAt(spec, "chart", "spec", "chart") ?? textAt(spec, "chartRef", "name") ?? "";
  const inline = inside(spec, "values");
  const references = itemsOf(inside(spec, "valuesFrom"));
  const configMapOf = (reference: Located): Located | undefined =>
    kindOf(reference) === "ConfigMap"
      ? objectBeside(release, inputs.documents, "ConfigMap", textAt(reference, "name"))
      : undefined;
  const dataOf = (reference: Located): Located[] => {
    const configMap = configMapOf(reference);
    return configMap
      ? [inside(configMap, "data", textAt(reference, "valuesKey") ?? "values.yaml")].filter(
          ({ value }) => value !== undefined,
        )
      : [];
  };
  const whole = references.filter((each) => !textAt(each, "targetPath"));
  let values = layered([...whole.flatMap(dataOf).flatMap(embedded), ...embedded(inline)]);
  if (!CHART.test(chart) && setPaths(values.value).length === 0) return [];

  for (const reference of references) {
    const [data] = dataOf(reference);
    const what = `the ${kindOf(reference)} ${textAt(reference, "name")}`;
    const targetPath = textAt(reference, "targetPath");
    if (kindOf(reference) === "Secret")
      inputs.report.note(
        reference,
        [],
        `${what} is not read. Give any values in it but credentials with --set.`,
      );
    else if (!data) {
      const say = dig(reference.value, "optional") === true ? "note" : "refuse";
      inputs.report[say](
        reference,
        [],
        `takes values from ${what}. Add a file that holds it to the command.`,
      );
    } else if (targetPath) values = withParameter(values, targetPath, data, inputs.report);
    inputs.used.add(configMapOf(reference) ?? release);
  }
  inputs.report.leftovers(
    release,
    ["spec"],
    ["chart", "chartRef", "values", "valuesFrom", "releaseName", "targetNamespace"],
    (key) =>
      key === "postRenderers"
        ? "Its patches are not applied. To keep them, import the live AutoscalingRunnerSet."
        : "It is Flux's.",
  );
  const target = textAt(spec, "targetNamespace");
  const name =
    textAt(spec, "releaseName") ??
    (target && nameOf(release) ? `${target}-${nameOf(release)}` : nameOf(release));
  return setsOfRelease(release, values, { name, namespace: target ?? namespaceOf(release) }, inputs.report);
}

export function fromApplication(application: Located, inputs: Inputs): ArcSet[] {
  const spec = inside(application, "spec");
  const listed = itemsOf(inside(spec, "sources"));
  const sets = (listed.length > 0 ? listed : [inside(spec, "source")]).flatMap((source) =>
    fromSource(application, source, inputs),
  );
  if (sets.length > 0)
    inputs.report.leftovers(
      application,
      ["spec"],
      ["source", "sources", "destination"],
      () => "It is Argo's.",
    );
  return sets;
}

function fromSource(application: Located, source: Located, inputs: Inputs): ArcSet[] {
  const helm = inside(source, "helm");
  const chart =
    textAt(source, "chart") ?? textAt(source, "path")?.replace(/^\.$/, textAt(source, "repoURL") ?? "") ?? "";
  if (textAt(source, "chart")?.endsWith("-controller")) return [];
  const wanted = itemsOf(inside(helm, "valueFiles"));
  const files = wanted.map((each) => valueFile(each, CHART.test(chart) && wanted.length === 1, inputs));
  const object = inside(helm, "valuesObject");
  let values = layered([
    ...files.flat(),
    ...embedded(isBlank(object.value) ? inside(helm, "values") : object),
  ]);
  for (const parameter of itemsOf(inside(helm, "parameters"))) {
    values = withParameter(
      values,
      textAt(parameter, "name") ?? "",
      inside(parameter, "value"),
      inputs.report,
    );
  }
  if (!CHART.test(chart) && setPaths(values.value).length === 0) return [];

  for (const file of files.flat()) inputs.used.add(file);
  for (const missing of wanted.filter((_, index) => files[index]?.length === 0)) {
    const say = dig(helm.value, "ignoreMissingValueFiles") === true ? "note" : "refuse";
    inputs.report[say](missing, [], `takes values from ${textAt(missing)}. Add that file to the command.`);
  }
  const read = [
    "valueFiles",
    "ignoreMissingValueFiles",
    "parameters",
    "releaseName",
    isBlank(object.value) ? "values" : "valuesObject",
  ];
  inputs.report.leftovers(source, ["helm"], read, (key) =>
    key === "values" ? "Argo ignores it beside valuesObject." : "It is Argo's.",
  );
  const name = textAt(helm, "releaseName") ?? nameOf(application);
  return setsOfRelease(
    source,
    values,
    { name, namespace: textAt(application, "spec", "destination", "namespace") },
    inputs.report,
  );
}

/** The given file with the wanted path. A lone Application takes the nearest, or, if `anyName`, the only one. */
function valueFile(wanted: Located, anyName: boolean, { documents, report }: Inputs): Located[] {
  const backwards = (path = ""): string[] =>
    path
      .split(/[/\\]/)
      .filter((part) => !/^(\.*|\$.*)$/.test(part))
      .reverse();
  const parts = backwards(textAt(wanted));
  const partsOf = (file: Located): string[] => backwards(file.locate([]).file);
  const likeness = (file: Located): number =>
    [...partsOf(file), ""].findIndex((part, index) => part !== parts[index]);
  const isExact = (file: Located): boolean => likeness(file) === Math.min(parts.length, partsOf(file).length);
  const isAlone = documents.filter((each) => kindOf(each) === "Application").length === 1;
  const files = documents.filter((each) => kindOf(each) === undefined && (isAlone || isExact(each)));
  const best = Math.max(0, ...files.map(likeness));
  if (best === 0 && !(anyName && files.length === 1)) return [];
  const matches = files.filter((file) => likeness(file) === best);
  const names = [...new Set(matches.map((file) => file.locate([]).file))];
  if (names.length > 1)
    report.refuse(
      wanted,
      [],
      `could be ${names.join(" or ")}. Give each file by its path in the repository.`,
    );
  else if (best < parts.length) report.note(wanted, [], `${names[0]} is taken to be ${textAt(wanted)}.`);
  return matches;
}

function withParameter(values: Located, name: string, parameter: Located, report: Report): Located {
  const path = parsePath(name);
  if (path)
    return {
      ...values,
      value: assigned(values.value, { path, value: parseValue(textAt(parameter) ?? "", path) }),
    };
  report.refuse(parameter, [], "is for a path that Helm could not set.");
  return values;
}

function setsOfRelease(
  wrapper: Located,
  values: Located,
  release: Pick<ArcSet, "name" | "namespace">,
  report: Report,
): ArcSet[] {
  const locate: Located["locate"] = (path) => ({ ...wrapper.locate([]), ...values.locate(path) });
  const sets = setsInValues({ ...values, locate }, release, report);
  return sets.length > 0 ? sets : [{ kind: "values", value: values.value, locate, ...release }];
}
