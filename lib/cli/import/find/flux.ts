import { dig } from "../../../config/values.ts";
import type { ArcSet } from "../arc-set.ts";
import {
  inside,
  itemsOf,
  kindOf,
  type Located,
  layered,
  nameOf,
  namespaceOf,
  objectBeside,
  textAt,
} from "../documents.ts";
import { embedded, type Inputs } from "../inputs.ts";
import { howToImport, KUSTOMIZE_BUILD } from "../render.ts";
import { at, isBlank } from "../tree.ts";
import { isArcChart, refuseOldChart, setsOfRelease, withParameter } from "./release.ts";
import { CHART, CHART_NAME } from "./signs.ts";
import { setPaths } from "./values.ts";

/** A placeholder, so that the value is asked for if a pool needs it. */
const UNREAD = "<unread>";
const READ = ["chart", "chartRef", "values", "valuesFrom", "releaseName", "targetNamespace", "kubeConfig"];
const NOT_APPLIED = [
  ["postRenderers"],
  ["commonMetadata"],
  ["chart", "spec", "valuesFiles"],
  ["chart", "spec", "valuesFile"],
];

export function fromHelmRelease(release: Located, inputs: Inputs): ArcSet[] {
  const { report, documents, used } = inputs;
  const spec = inside(release, "spec");
  const references = itemsOf(inside(spec, "valuesFrom")).map((reference) => {
    const isMap = kindOf(reference) === "ConfigMap";
    const holder = isMap
      ? objectBeside(release, documents, "ConfigMap", textAt(reference, "name"))
      : undefined;
    const data = holder && inside(holder, "data", textAt(reference, "valuesKey") ?? "values.yaml");
    return { reference, holder, data: data?.value === undefined ? undefined : data };
  });
  const whole = references.flatMap(({ reference, data }) =>
    data && !textAt(reference, "targetPath") ? data : [],
  );
  let values = layered([...whole, inside(spec, "values")].flatMap((each) => embedded(each, report)));
  const chart = chartOf(release, inputs);
  if (
    !CHART.test(chart.name ?? textAt(spec, "chartRef", "name") ?? "") &&
    setPaths(values.value).length === 0
  )
    return [];

  if (isBlank(at(spec.value, ["chart"])) && isBlank(at(spec.value, ["chartRef"])))
    report.cannotApply(release, [], "this HelmRelease names no chart, so it is a patch.", KUSTOMIZE_BUILD);
  else if (chart.isInGit || !isArcChart(chart.name ?? CHART_NAME) || setPaths(values.value)[0]?.length)
    report.cannotApply(
      spec,
      [],
      "its chart is not the one that ARC publishes, and may have values and templates that are not here.",
    );
  refuseOldChart(chart.version, report);
  for (const path of NOT_APPLIED.filter((each) => !isBlank(at(spec.value, each))))
    report.cannotApply(spec, path, "changes what the chart makes, and is not applied.");

  for (const { reference, holder, data } of references) {
    const what = `the ${kindOf(reference)} ${textAt(reference, "name")}`;
    const targetPath = textAt(reference, "targetPath");
    if (holder) used.add(holder);
    if (!data && dig(reference.value, "optional") === true)
      report.note(
        reference,
        [],
        `warning: ${what} is optional and is not read. It may hold other values. ${howToImport()}`,
      );
    else if (targetPath)
      values = withParameter(values, targetPath, data ?? { ...reference, value: UNREAD }, report);
    else if (kindOf(reference) === "Secret")
      report.cannotApply(reference, [], `takes values from ${what}, and Secrets are not read.`);
    else if (!data)
      report.cannotApply(
        reference,
        [],
        `takes values from ${what}, which is in none of these files.`,
        KUSTOMIZE_BUILD,
      );
  }
  report.leftovers(release, ["spec"], READ, () => "It is Flux's.");

  const target = textAt(spec, "targetNamespace");
  const name =
    textAt(spec, "releaseName") ??
    (target && nameOf(release) ? `${target}-${nameOf(release)}` : nameOf(release));
  const kubeConfig = ["secretRef", "configMapRef"]
    .map((key) => textAt(spec, "kubeConfig", key, "name"))
    .find(Boolean);
  const destination = kubeConfig && `kubeConfig/${kubeConfig}`;
  const namespace = target ?? namespaceOf(release);
  const isChartKnown = chart.name !== undefined;
  return setsOfRelease(
    release,
    values,
    { name, namespace, destination, isChartKnown, object: release },
    report,
  );
}

/** A `chartRef` can have any name, so the chart is known only if its source is in the input. */
function chartOf(
  release: Located,
  { documents, used }: Inputs,
): { name?: string; version: Located; isInGit: boolean } {
  const reference = inside(release, "spec", "chartRef");
  const source = objectBeside(
    release,
    documents,
    kindOf(reference) ?? "OCIRepository",
    textAt(reference, "name"),
  );
  const spec = source ? inside(source, "spec") : inside(release, "spec", "chart", "spec");
  if (source) used.add(source);
  return {
    name: textAt(spec, "chart") ?? textAt(spec, "url"),
    version: textAt(spec, "version") ? inside(spec, "version") : inside(spec, "ref", "tag"),
    isInGit: /^(GitRepository|Bucket)$/.test(textAt(spec, "sourceRef", "kind") ?? ""),
  };
}
