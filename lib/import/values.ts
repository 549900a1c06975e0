import { IGNORED_KEYS } from "../config/document.ts";
import { dig, isMapping } from "../config/values.ts";
import type { ArcSet } from "./arc-set.ts";
import { inside, type Located, layered, textAt } from "./documents.ts";
import type { Report } from "./report.ts";
import { at, mapping, named, type Path } from "./tree.ts";

export const CHART = /(^|\/)gha-runner-scale-set(?!-controller)/;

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
const DEEPEST_SUBCHART = 3;

function isValues(value: unknown): boolean {
  if (!isMapping(value)) return false;
  return (
    TELLING_KEYS.some((key) => key in value) ||
    named(dig(value, "template", "spec", "containers"), "runner") !== undefined
  );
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

export function setsInValues(
  values: Located,
  release: Pick<ArcSet, "name" | "namespace">,
  report: Report,
): ArcSet[] {
  const paths = setPaths(values.value);
  const reportOthers = (parent: string[]): void => {
    const inner = paths.filter((path) => parent.every((key, depth) => path[depth] === key));
    const keys = [...new Set(inner.flatMap((path) => path[parent.length] ?? []))];
    if (keys.length === 0) return;
    report.leftovers(values, parent, keys, () => "It is not a scale set's values.");
    for (const key of keys) reportOthers([...parent, key]);
  };
  reportOthers([]);
  return paths.map((path) => ({
    kind: "values",
    ...inside(values, ...path),
    ...release,
    alias: path.at(-1),
  }));
}

/** Sorts values files into releases. A file that only completes an earlier one lies over it, as with `helm -f`. */
export function releasesOf(files: readonly Located[], report: Report): Located[] {
  const releases: { base: Located; layers: Located[]; whole: Located }[] = [];
  for (const file of files) {
    const last = releases.at(-1);
    const base = last && [last.whole, last.base].find((each) => isOverlay(file, each));
    if (!last || !base) {
      releases.push({ base: file, layers: [file], whole: layered([file]) });
      continue;
    }
    report.note(
      file,
      [],
      `laid over ${last.base.locate([]).file}, as with helm -f. If it is a set of its own, import it alone.`,
    );
    const layers = base === last.whole ? [...(releases.pop()?.layers ?? []), file] : [last.base, file];
    releases.push({ base: last.base, layers, whole: layered(layers) });
  }
  return releases.map(({ whole }) => whole);
}

function isOverlay(file: Located, base: Located): boolean {
  const isBare = setPaths(file.value)[0]?.length === 0;
  const shared = setPaths(base.value).filter((path) => {
    if (path.length > 0) return isMapping(at(file.value, path));
    return isBare || Object.keys(mapping(file.value)).some((key) => key in mapping(base.value));
  });
  return (
    shared.length > 0 &&
    shared.every((path) => !areTwoSets(inside(base, ...path), inside(file, ...path), path))
  );
}

function areTwoSets(base: Located, file: Located, path: Path): boolean {
  const inBoth = (...key: Path): boolean => [base, file].every((each) => textAt(each, ...key) !== undefined);
  const differs = (key: string): boolean => inBoth(key) && textAt(base, key) !== textAt(file, key);
  const bothHavePods = inBoth("template", "spec", "containers", 0, "name");
  // An alias already says which set is meant, so only a whole other set stands apart.
  if (path.length > 0) return differs("runnerScaleSetName") && bothHavePods;
  if (inBoth("runnerScaleSetName")) return differs("runnerScaleSetName") || differs("githubConfigUrl");
  return dig(base.value, "githubConfigUrl") !== "" && (bothHavePods || inBoth("githubConfigUrl"));
}
