import { posix } from "node:path";
import { dig } from "../../../config/values.ts";
import type { ArcSet, Release } from "../arc-set.ts";
import { fileOf, inside, itemsOf, kindOf, type Located, layered, nameOf, textAt } from "../documents.ts";
import { embedded, type Inputs } from "../inputs.ts";
import { at, isBlank } from "../tree.ts";
import { isArcChart, refuseOldChart, setsOfRelease, withParameter } from "./release.ts";
import { endsWithPath, isBelow, RepositoryFiles } from "./repository-files.ts";
import { CHART, mentionsRunners } from "./signs.ts";
import { setPaths } from "./values.ts";
import { chartIn } from "./values-files.ts";

const OWN_CLUSTER = /^(in-cluster|https:\/\/kubernetes\.default(\.svc(\.cluster\.local)?)?(:443)?\/?)$/;
const READ = ["valueFiles", "ignoreMissingValueFiles", "parameters", "releaseName", "namespace"];

/** A values file, by its path in the repository and by where the Application asks for it. */
interface Wanted {
  path: string;
  place: Located;
  /** It is the values.yaml of a chart in git, which Helm reads unasked. */
  isChartsOwn?: boolean;
}

function isApplication(document: Located): boolean {
  return kindOf(document) === "Application";
}

export function sourcesOf(application: Located): Located[] {
  const listed = itemsOf(inside(application, "spec", "sources"));
  return listed.length > 0 ? listed : [inside(application, "spec", "source")];
}

export function applicationReader(inputs: Inputs): (application: Located) => ArcSet[] {
  const applications = inputs.documents.filter(isApplication);
  const paths = applications.flatMap(sourcesOf).flatMap(wantedBy);
  const isAlone = applications.length === 1 && !inputs.files.some(({ inFolder }) => inFolder);
  const files = new RepositoryFiles(
    inputs.files,
    paths.map(({ path }) => path),
    isAlone,
  );
  return (application) => {
    const sets = sourcesOf(application).flatMap((source) => fromSource(application, source, files, inputs));
    if (sets.length > 0)
      inputs.report.leftovers(
        application,
        ["spec"],
        ["source", "sources", "destination"],
        () => "It is Argo's.",
      );
    return sets;
  };
}

/** A set in a folder that an Application syncs goes where the Application sends it. */
export function withDestination(set: ArcSet, { documents }: Inputs): ArcSet[] {
  const file = set.object && !isApplication(set.object) ? fileOf(set.object) : undefined;
  const syncsIt = (source: Located): boolean => {
    const path = textAt(source, "path");
    return file !== undefined && path !== undefined && isBelow(file, path);
  };
  const places = documents
    .filter((each) => isApplication(each) && sourcesOf(each).some(syncsIt))
    .map(destinationOf);
  const byCluster = new Map(places.map((place) => [place.destination, place.namespace]));
  if (byCluster.size === 0 || set.destination) return [set];
  return [...byCluster].map(([destination, namespace]) => ({
    ...set,
    destination,
    namespace: set.namespace ?? namespace,
  }));
}

function destinationOf(application: Located): Release {
  const place = inside(application, "spec", "destination");
  const cluster = textAt(place, "name") ?? textAt(place, "server");
  return {
    namespace: textAt(place, "namespace"),
    destination: OWN_CLUSTER.test(cluster ?? "") ? undefined : cluster,
  };
}

/** A chart's name, or the address of one that is not in the user's git repository. */
function publishedChart(source: Located): string | undefined {
  const [repository = "", path = "."] = [textAt(source, "repoURL"), textAt(source, "path")];
  if (/^oci:/.test(repository) || (path === "." && isArcChart(repository)))
    return textAt(source, "chart") ?? repository;
  const isUpstream = /\/actions\/actions-runner-controller(\.git)?\/?$/.test(repository);
  return textAt(source, "chart") ?? (isUpstream ? path : undefined);
}

function wantedBy(source: Located): Wanted[] {
  const folder = publishedChart(source) === undefined ? textAt(source, "path") : undefined;
  const listed = itemsOf(inside(source, "helm", "valueFiles")).map((place): Wanted => {
    const written = textAt(place) ?? "";
    const isFromTop = /^[$/]/.test(written);
    return { place, path: posix.join(isFromTop ? "." : (folder ?? "."), written.replace(/^\$[^/]*/, "")) };
  });
  if (folder === undefined) return listed;
  return [
    { place: inside(source, "path"), path: posix.join(folder, "values.yaml"), isChartsOwn: true },
    ...listed,
  ];
}

function fromSource(application: Located, source: Located, given: RepositoryFiles, inputs: Inputs): ArcSet[] {
  const { report, byFile, used } = inputs;
  const helm = inside(source, "helm");
  const published = publishedChart(source);
  if (published?.endsWith("-controller")) return [];
  const wanted = wantedBy(source).map((each) => ({ ...each, names: given.at(each.path) }));
  const files = wanted.flatMap(({ names }) => byFile.get(names[0] ?? "") ?? []);
  const inline = isBlank(at(helm.value, ["valuesObject"])) ? "values" : "valuesObject";
  let values = layered([...files, ...embedded(inside(helm, inline), report)]);
  for (const parameter of itemsOf(inside(helm, "parameters")))
    values = withParameter(values, textAt(parameter, "name") ?? "", parameterValue(parameter), report);

  const [own] = wanted.find(({ isChartsOwn }) => isChartsOwn)?.names ?? [];
  const chart = own ? chartIn(posix.dirname(own), inputs) : undefined;
  const isUmbrella = setPaths(values.value).some((path) => path.length > 0);
  // A folder of manifests can hold another source's values file.
  if (!published && !chart && isBlank(helm.value) && !isUmbrella) return [];
  const isUnseen = !published && !isBlank(helm.value) && wanted.some(({ names }) => names.length === 0);
  const mayHoldSets = CHART.test(published ?? "") || (isUnseen && mentionsRunners(application.value));
  if (!mayHoldSets && setPaths(values.value).length === 0) return [];

  for (const file of files) used.add(file);
  for (const each of wanted) reportFile(each, helm, inputs);
  if (published ? !isArcChart(published) : own && !chart && !isUmbrella && !isArcChart(posix.dirname(own)))
    report.cannotApply(
      source,
      [],
      "its chart is not the one that ARC publishes, and may have values and templates that are not here.",
    );
  if (published) refuseOldChart(inside(source, "targetRevision"), report);
  if (!isBlank(at(helm.value, ["fileParameters"])))
    report.cannotApply(helm, ["fileParameters"], "sets values from files, and is not applied.");
  report.leftovers(source, ["helm"], [...READ, inline], (key) =>
    key === "values" ? "Argo ignores it beside valuesObject." : "It is Argo's.",
  );

  const place = destinationOf(application);
  const release: Release = {
    ...place,
    name: textAt(helm, "releaseName") ?? nameOf(application),
    namespace: textAt(helm, "namespace") ?? place.namespace,
    isChartKnown: published !== undefined,
    object: application,
  };
  return setsOfRelease(source, values, release, report, chart);
}

/** Argo expands its own variables in a parameter. In braces they are asked for in any field. */
function parameterValue(parameter: Located): Located {
  const written = inside(parameter, "value");
  return { ...written, value: textAt(written)?.replace(/\$(ARGOCD_\w+)/g, (_, name) => `\${${name}}`) };
}

function reportFile(
  { path, place, names, isChartsOwn }: Wanted & { names: string[] },
  helm: Located,
  { report }: Inputs,
): void {
  const [name, other] = names;
  const what = isChartsOwn ? `${path}, which Helm always reads` : textAt(place);
  if (other) report.refuse(place, [], `could be ${names.join(" or ")}. Give only the one that is ${path}.`);
  else if (name) {
    if (!endsWithPath(name, path)) report.note(place, [], `warning: ${name} is taken to be ${path}.`);
  } else if (dig(helm.value, "ignoreMissingValueFiles") === true && !isChartsOwn)
    report.note(place, [], `warning: ${what} is not among the files. If it exists, add it to the command.`);
  else
    report.cannotApply(
      place,
      [],
      `takes values from ${what}. Add that file to the command, by its path in the repository.`,
    );
}
