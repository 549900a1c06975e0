import { IGNORED_KEYS } from "../../../config/document.ts";
import { dig, isMapping } from "../../../config/values.ts";
import type { ArcSet, Release } from "../arc-set.ts";
import { fileOf, folderOf, inside, itemsOf, type Located, textAt } from "../documents.ts";
import { HELM_TEMPLATE } from "../render.ts";
import type { Report } from "../report.ts";
import { at, isBlank, list, mapping, named, walk } from "../tree.ts";
import { CHART, CHART_NAME } from "./signs.ts";

/** No other chart is likely to have these. */
const TELLING_KEYS = [
  "githubConfigUrl",
  "githubConfigSecret",
  "runnerScaleSetName",
  "scaleSetLabels",
  "runnerGroup",
  "minRunners",
  "maxRunners",
  "containerMode",
  "listenerTemplate",
];
export const CHART_KEYS = [
  ...TELLING_KEYS,
  "template",
  "proxy",
  "githubServerTLS",
  "keyVault",
  "listenerMetrics",
  "controllerServiceAccount",
  "namespaceOverride",
  "labels",
  "annotations",
  "resourceMeta",
];
const ANY_CHARTS_KEYS = ["enabled", "global", "nameOverride", "fullnameOverride"];
const DEEPEST_SUBCHART = 3;

function isValues(value: unknown): boolean {
  if (!isMapping(value)) return false;
  return TELLING_KEYS.some((key) => key in value) || hasRunner(value) || isExperimental(value);
}

function hasRunner(values: unknown): boolean {
  return named(dig(values, "template", "spec", "containers"), "runner") !== undefined;
}

/** The experimental chart has other keys throughout, and makes another pod of them. */
function isExperimental(value: unknown): boolean {
  const signs = [["scaleset"], ["auth", "url"], ["runner", "container"], ["runner", "kubernetesMode"]];
  return signs.filter((path) => at(value, path) !== undefined).length > (at(value, ["scaleset"]) ? 0 : 1);
}

/** Where a values file holds scale sets: at its top, or under an umbrella chart's keys, which can be any alias. */
export function setPaths(value: unknown, path: string[] = []): string[][] {
  if (!isMapping(value) || path.length > DEEPEST_SUBCHART) return [];
  const isSet = isValues(value) || (path.length === 0 && isMapping(dig(value, "template", "spec")));
  if (isSet && path.length > 0) return [path];
  const nested = Object.entries(value)
    .filter(([key]) =>
      isSet ? CHART.test(key) : key !== "global" && !IGNORED_KEYS.test(key) && !key.startsWith("."),
    )
    .flatMap(([key, child]) => {
      const found = setPaths(child, [...path, key]);
      return found.length === 0 && CHART.test(key) && isMapping(child) ? [[...path, key]] : found;
    });
  return nested.length === 0 && isSet ? [path] : nested;
}

/** A release's sets. `chart` is its Chart.yaml, if that is in the input. */
export function setsInValues(values: Located, release: Release, report: Report, chart?: Located): ArcSet[] {
  const isUmbrella = chart !== undefined && textAt(chart, "name") !== CHART_NAME;
  const sets = isUmbrella
    ? subcharts(values, chart, report)
    : setPaths(values.value).map((path) => ({ path, ...inside(values, ...path) }));
  const paths = sets.map(({ path }) => path);
  const reportOthers = (parent: string[]): void => {
    const inner = paths.filter((path) => parent.every((key, depth) => path[depth] === key));
    const keys = [...new Set(inner.flatMap((path) => path[parent.length] ?? []))];
    if (keys.length === 0) return;
    report.leftovers(values, parent, keys, () => "It is not a scale set's values.");
    for (const key of keys) reportOthers([...parent, key]);
  };
  reportOthers([]);
  for (const set of sets)
    refuseOtherCharts(set, chart !== undefined || release.isChartKnown === true, report);
  return sets.map(({ path, value, locate }) => ({
    kind: "values",
    value,
    locate,
    ...release,
    alias: path.at(-1),
  }));
}

/** Chart.yaml says which keys are ARC's chart, and which of them are switched on. */
function subcharts(values: Located, chart: Located, report: Report): (Located & { path: string[] })[] {
  const dependencies = itemsOf(inside(chart, "dependencies"));
  const keyOf = (dependency: Located): string =>
    textAt(dependency, "alias") ?? textAt(dependency, "name") ?? "";
  const ours = dependencies.filter((each) => textAt(each, "name") === CHART_NAME);
  const others = dependencies.filter((each) => !ours.includes(each)).map(keyOf);
  const isOthers = ([key = ""]: string[]): boolean => ours.length === 0 || others.includes(key);
  if (setPaths(values.value).some(isOthers) || ours.some((each) => at(each.value, ["import-values"])))
    report.cannotApply(chart, [], "this chart makes its runner sets in a way of its own.", [
      ...HELM_TEMPLATE,
      folderOf(chart),
    ]);
  return ours.map((dependency) => {
    const { value, locate } = inside(values, keyOf(dependency));
    return {
      path: [keyOf(dependency)],
      value: { ...mapping(value), enabled: isEnabled(dependency, values) },
      locate,
    };
  });
}

/** The first of its conditions that is set decides, and otherwise its tags do. */
function isEnabled(dependency: Located, { value }: Located): boolean {
  const switches = (paths: string[][]): unknown[] =>
    paths.map((path) => at(value, path)).filter((each) => typeof each === "boolean");
  const conditions = (textAt(dependency, "condition") ?? "").split(",").map((each) => each.trim().split("."));
  const tags = switches(list(at(dependency.value, ["tags"])).map((tag) => ["tags", String(tag)]));
  return (switches(conditions)[0] ?? (tags.length === 0 || tags.includes(true))) === true;
}

function refuseOtherCharts(set: Located, isChartKnown: boolean, report: Report): void {
  const render = [...HELM_TEMPLATE, "CHART", "-f", fileOf(set)];
  const values = mapping(set.value);
  // A mapping of a set's own keys is there for its anchor.
  const keys = Object.keys(values).filter(
    (key) =>
      !IGNORED_KEYS.test(key) &&
      !ANY_CHARTS_KEYS.includes(key) &&
      !isBlank(values[key]) &&
      !isValues(values[key]),
  );
  const others = keys.filter((key) => !CHART_KEYS.includes(key));
  const isPlainlyArcs = isChartKnown || ("githubConfigUrl" in values && hasRunner(values));
  if (isExperimental(set.value))
    report.cannotApply(set, [], `these are values of the chart ${CHART_NAME}-experimental.`, render);
  else if (!isPlainlyArcs && others.length > keys.length / 2 && others.length > 2)
    report.cannotApply(set, [], "most of these keys are not those of ARC's chart.", render);
  for (const key of others.filter((each) => holdsValues(values[each])))
    report.cannotApply(set, [key], "holds more sets, so these are not values of ARC's own chart.", render);
}

/** Whether any of a set's settings lies in it, at any depth. */
export function holdsValues(value: unknown): boolean {
  let found = false;
  walk(value, (each, path) => {
    found ||= TELLING_KEYS.includes(String(path.at(-1))) && !isBlank(each);
  });
  return found;
}
