import { posix } from "node:path";
import { isMapping } from "../../../config/values.ts";
import type { ArcSet } from "../arc-set.ts";
import { CREDENTIALS_ELSEWHERE } from "../convert/fields.ts";
import { fileOf, folderOf, kindOf, type Located, layered, textAt } from "../documents.ts";
import type { Inputs } from "../inputs.ts";
import { shellWord } from "../render.ts";
import { at, isBlank, mapping, walk } from "../tree.ts";
import { CHART_KEYS, setPaths, setsInValues } from "./values.ts";

export const USE_BASE =
  "If one values file lies over another, as with helm -f, give the lower one with --base FILE.";
/** The controller's chart has these keys as well. */
const CONTROLLERS_TOO = ["labels", "annotations", "namespaceOverride"];

export function isChart(document: Located): boolean {
  return posix.basename(fileOf(document)) === "Chart.yaml" && kindOf(document) === undefined;
}

export function chartIn(folder: string, { byFile }: Inputs): Located | undefined {
  return byFile.get(posix.join(folder, "Chart.yaml"))?.find(isChart);
}

export function isValuesFile(document: Located): boolean {
  return isMapping(document.value) && !kindOf(document) && !textAt(document, "apiVersion");
}

/** Each values file is a release of its own, over the `bases`. Nothing in the files says how else they were given to Helm. */
export function fromValuesFiles(
  candidates: readonly Located[],
  given: { bases: readonly Located[]; hasNames: boolean },
  inputs: Inputs,
): ArcSet[] {
  const { report, used } = inputs;
  const aliases = new Set([...given.bases, ...candidates].flatMap(aliasesIn));
  const folders = new Set(candidates.filter((file) => setPaths(file.value).length > 0).map(folderOf));
  const named = new Set(inputs.files.flatMap(({ name, inFolder }) => (inFolder ? [] : name)));
  const isNear = (file: Located): boolean => named.has(fileOf(file)) || folders.has(folderOf(file));
  const found = candidates.filter(
    (file) => setPaths(file.value).length > 0 || onlyAdjusts(file, aliases, isNear(file)),
  );
  const credentials = found.every(onlySignsIn) ? [] : found.filter(onlySignsIn);
  for (const file of credentials) report.leftovers(file, [], [], () => CREDENTIALS_ELSEWHERE);
  const all = found.filter((file) => !credentials.includes(file));
  const [base] = given.bases;
  if (base && all.length === 0)
    report.refuse(base, [], "is given with --base, and no values file is there to lie over it.");
  const shared = given.bases.length > 0 || given.hasNames ? undefined : sharedBase(all);
  const bases = shared ? [shared] : given.bases;
  const files = all.filter((file) => file !== shared);
  for (const file of found) used.add(file);

  if (shared)
    report.note(
      shared,
      [],
      `warning: names no set, and has the URL that the others lack, so it is taken to lie under each of them. To say so, use --base ${shellWord(fileOf(shared))}`,
    );
  else if (files.length > 1)
    report.notes.push({
      path: "",
      message: `warning: each of the ${files.length} values files is taken for a release of its own. ${USE_BASE}`,
    });
  if (bases.length === 0) refuseOverlays(files, inputs);

  return files.flatMap((file) => {
    const layers = [...bases, file];
    const chart = layers.map((each) => chartIn(folderOf(each), inputs)).find(Boolean);
    const values = layered(layers, file);
    if (aliasesIn(values).length > 0 && !layers.some((each) => /(^|\/)values\.yaml$/.test(fileOf(each))))
      report.note(
        file,
        [],
        "warning: Helm reads an umbrella chart's own values.yaml under this file. If there is one, give it with --base FILE.",
      );
    return setsInValues(values, {}, report, chart);
  });
}

function aliasesIn({ value }: Located): string[] {
  return setPaths(value).flatMap((path) => path.slice(0, 1));
}

/** It would not be known for a set's values by itself. One key is sign enough if it `isNear` to a set's. */
function onlyAdjusts({ value }: Located, aliases: ReadonlySet<string>, isNear: boolean): boolean {
  // Null takes a key out of the file below.
  const keys = Object.entries(mapping(value)).flatMap(([key, each]) =>
    each === null || !isBlank(each) ? key : [],
  );
  const ours = keys.filter((key) => CHART_KEYS.includes(key));
  return (
    keys.some((key) => aliases.has(key)) ||
    (ours.length > 0 && ours.length === keys.length) ||
    (isNear && ours.some((key) => !CONTROLLERS_TOO.includes(key)))
  );
}

/** No pool takes anything from it, so it does not matter whose it is. */
function onlySignsIn({ value }: Located): boolean {
  return Object.keys(mapping(value)).every((key) => key === "githubConfigSecret");
}

/** Helm could install none of the others without it, and it comes first or its place among them makes no difference. */
function sharedBase(files: readonly Located[]): Located | undefined {
  const [base, ...more] = files.filter((file) => !textAt(file, "runnerScaleSetName"));
  const sets = files.filter((file) => file !== base);
  if (!base || more.length > 0 || sets.length === 0 || !textAt(base, "githubConfigUrl")) return undefined;
  if (sets.some((file) => textAt(file, "githubConfigUrl"))) return undefined;
  return base === files[0] || !sets.some((file) => overlap(base, file)) ? base : undefined;
}

function overlap(one: Located, other: Located): boolean {
  let found = false;
  walk(one.value, (value, path) => {
    found ||= !isMapping(value) && at(other.value, path) !== undefined;
  });
  return found;
}

/** What cannot be a release by itself, whatever the flags add. */
function refuseOverlays(files: readonly Located[], { report }: Inputs): void {
  const owners = new Map<string, Located>();
  for (const file of files) {
    const isWhole = setPaths(file.value).every((path) => textAt(file, ...path, "githubConfigUrl"));
    const earlier = aliasesIn(file)
      .map((alias) => owners.get(alias))
      .find((other) => other && (!isWhole || folderOf(other) === folderOf(file)));
    if (earlier) report.refuse(file, [], `sets the same subchart as ${fileOf(earlier)}. ${USE_BASE}`);
    else if (setPaths(file.value).length === 0)
      report.refuse(file, [], `has some of a set's values, and does not say whose. ${USE_BASE}`);
    for (const alias of aliasesIn(file)) owners.set(alias, file);
  }
}
