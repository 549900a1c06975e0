import { type ArcSet, AUTOSCALER } from "./arc-set.ts";
import { setFlag } from "./assignments.ts";
import type { Report } from "./report.ts";
import { at, list, mapping, type Path, text, walk } from "./tree.ts";

/** Terraform's, Flux's and envsubst's, Go templates', Octopus's, <a-hint> and __A_TOKEN__. */
const PLACEHOLDER =
  /[$%#]\{[^}]{1,200}\}|\{\{[^}]{1,200}\}\}|(^|[/:])<[\w ./:#@-]{1,120}>|(^|[^A-Za-z\d_])__[A-Z][A-Z\d_]{1,80}__/;
/** Kubernetes or a shell expands these in some fields. In any other they are placeholders too. */
const VARIABLE = /\$\([^)]{1,200}\)|\$[A-Za-z_]|%[A-Z][A-Z_]{2,80}%|\(\([\w.-]{1,80}\)\)/;
const MAY_HOLD_VARIABLES = /(^|\.)(command|args|annotations)\.|(env|Env)\.\d+\.value$|\.subPathExpr$/;
/** No shell takes a space or a dotted name inside its braces. */
const PLACEHOLDER_IN_SCRIPT = /\$\{( [^}]{1,200}|\w{1,80}\.[\w.]{1,120})\}/;

/** The keys that reach the pool as they are. The name, URL and namespace have flags of their own. */
const CARRIED = [
  "template",
  "minRunners",
  "maxRunners",
  "runnerGroup",
  "scaleSetLabels",
  "runnerScaleSetLabels",
  "containerMode",
  "proxy",
  "githubServerTLS",
  "labels",
  "annotations",
  "resourceMeta",
  "ephemeralRunnerMetadata",
  "ephemeralRunnerSetMetadata",
  "replicas",
  AUTOSCALER,
];
const LEGACY_SCOPE = /^template\.spec\.(repository|organization|enterprise)$/;

export function isPlaceholder(value: string, path: Path = []): boolean {
  return PLACEHOLDER.test(value) || (VARIABLE.test(value) && !MAY_HOLD_VARIABLES.test(path.join(".")));
}

/** Asks for each placeholder and empty image. What --set has `given` is meant as it is written. */
export function askForValues(set: ArcSet, prefix: Path, given: readonly Path[], report: Report): void {
  const visit = (value: unknown, path: Path): void => {
    if (isPlaceholder(String(path.at(-1)))) report.cannotApply(set, path, "this key holds a placeholder.");
    if (typeof value !== "string" || !isPlaceholder(value, path) || LEGACY_SCOPE.test(path.join("."))) return;
    if (given.some((each) => each.every((key, depth) => path[depth] === key))) return;
    const flag = setFlag([...prefix, ...path], "VALUE");
    const isScript = path.includes("command") || path.includes("args");
    if (isScript && !PLACEHOLDER_IN_SCRIPT.test(value))
      report.note(set, path, `kept as written, as a script. If it holds a placeholder, add ${flag}`);
    else if (path.includes("annotations") && !value.includes("${"))
      report.note(set, path, `kept as written. If it holds a placeholder, add ${flag}`);
    else report.refuse(set, path, `holds a placeholder. Add ${flag}`);
  };
  // What kubectl got from a cluster ran as it is written.
  const isInstalled = set.kind !== "values" && at(set.object?.value, ["metadata", "uid"]) !== undefined;
  for (const key of isInstalled ? [] : CARRIED) walk(at(set.value, [key]), visit, [key]);

  // The legacy controller fills in images, and the chart replaces a container named dind.
  if (set.kind === "legacy") return;
  for (const key of ["containers", "initContainers"]) {
    const path = ["template", "spec", key];
    for (const [index, { name, image }] of list(at(set.value, path)).map(mapping).entries()) {
      if (text(image) || (name === "dind" && at(set.value, ["containerMode", "type"]) === "dind")) continue;
      report.refuse(
        set,
        [...path, index, "image"],
        `is empty. Add ${setFlag([...prefix, ...path, index, "image"], "IMAGE")}`,
      );
    }
  }
}
