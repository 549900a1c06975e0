import { selectsWindows } from "../../../config/template.ts";
import { dig } from "../../../config/values.ts";
import type { PlacedSet } from "../arc-set.ts";
import { setFlag } from "../assignments.ts";
import type { Report } from "../report.ts";
import { list, type Mapping, mapping } from "../tree.ts";

/** Also a Graviton instance type or family, such as `c7g.large` or `m6gd`. */
const ARM = /^(arm64|aarch64|graviton\d?|(a1|([cgimrtx]|im|is|hpc)\dg[a-z]{0,2})(\.[\w-]+)?)$/i;
const X64 = /^(x64|amd64|x86[-_]64)$/i;
const HINT_OF_ARM = /arm64|aarch64|graviton|(^|[^a-z])arm([^a-z]|$)/i;

/** A legacy runner labelled itself with the system that it found itself on. The files only say which nodes it asked for. */
export function isWindows(old: Mapping): boolean {
  if (dig(old, "nodeSelector", "kubernetes.io/os") === "linux") return false;
  const said = [...labelsIn(old), ...Object.values(mapping(old.nodeSelector))];
  return (
    selectsWindows({ spec: { ...old, containers: [] } }) ||
    said.some((each) => /^windows$/i.test(String(each)))
  );
}

export function architecture(set: PlacedSet, old: Mapping, report: Report): string {
  const required = dig(old, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution");
  const byAffinity = list(dig(required, "nodeSelectorTerms"))
    .flatMap((term) => list(dig(term, "matchExpressions")))
    .filter((match) => dig(match, "operator") === "In")
    .map((match) => list(dig(match, "values")));
  const nodes = [...Object.values(mapping(old.nodeSelector)).map((each) => [each]), ...byAffinity];
  // A label may name what a runner builds for, so its nodes come first.
  for (const choices of [nodes, labelsIn(old).map((each) => [each])]) {
    const isOnly = (kind: RegExp): boolean =>
      choices.some((values) => values.length > 0 && values.every((value) => kind.test(String(value))));
    if (isOnly(X64)) return "x64";
    if (isOnly(ARM)) return "arm64";
  }

  const hints = [set.name, old.image, old.labels, nodes, old.tolerations, old.nodeSelector];
  if (HINT_OF_ARM.test(JSON.stringify(hints))) {
    const path = ["template", "spec", "labels"];
    const flag = setFlag([set.id, ...path, list(old.labels).length], "arm64");
    report.refuse(
      set,
      path,
      `may run on Arm nodes, and does not select them plainly. Add ${flag}, or the same with x64`,
    );
  }
  return "x64";
}

function labelsIn(old: Mapping): string[] {
  return list(old.labels).flatMap((label) => String(label).split(/\s*,\s*/));
}
