import { dig, isMapping } from "../../../config/values.ts";
import { RUNNER_CONTAINER } from "../../../core/model/pool.ts";
import type { CompleteSet } from "../arc-set.ts";
import { textAt } from "../documents.ts";
import type { Report } from "../report.ts";
import { isBlank, list, type Mapping, mappings, named } from "../tree.ts";
import { accountAnnotations } from "./accounts.ts";

const KEYS_OF_MODE = new Map([
  ["dind", []],
  ["kubernetes", ["kubernetesModeWorkVolumeClaim", "kubernetesModeAdditionalRoleRules"]],
  ["kubernetes-novolume", ["kubernetesModeAdditionalRoleRules"]],
]);
const HOOKS = /\/k8s(-novolume)?\/index\.js$/;
const REQUIRE_JOB_CONTAINER = "ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER";
/** The verbs that the kubernetes modes grant anyway, by resource. */
const GRANTED = new Map([
  ["pods", ["get", "list", "create", "delete"]],
  ["pods/exec", ["get", "create"]],
  ["pods/log", ["get", "list", "watch"]],
  ["jobs", ["get", "list", "create", "delete"]],
  ["secrets", ["get", "list", "create", "delete"]],
]);

/** The pool's keys for the chart's `containerMode`. Takes out of `spec` what the chart dropped. */
export function modeOfValues(set: CompleteSet, spec: Mapping, report: Report): Mapping {
  const written = dig(set.value, "containerMode");
  if (!isBlank(written) && !isMapping(written))
    report.refuse(set, ["containerMode"], "must be a mapping, such as { type: dind }.");
  const type = textAt(set, "containerMode", "type");
  const keys = KEYS_OF_MODE.get(type ?? "");
  report.leftovers(set, ["containerMode"], keys ? ["type", ...keys] : [], (key) => {
    if (key === "type") return "ARC's chart knows no such mode, and made a plain pod.";
    // Charts up to 0.10 annotated the account by it.
    const isAccount = key === "kubernetesModeServiceAccount" && type === "kubernetes";
    return (
      (isAccount && accountAnnotations(dig(written, key))) || "ARC's chart does not use it in this mode."
    );
  });
  if (!keys) {
    if (hookMode(spec))
      report.note(
        set,
        ["template"],
        `sets up the container hooks by hand. Add containerMode: ${hookMode(spec)} to the pool to have its job pods shielded and cleaned up.`,
      );
    return {};
  }
  for (const field of type === "dind" ? ["containers", "initContainers"] : []) {
    const index = list(spec[field]).indexOf(named(spec[field], "dind"));
    if (index < 0) continue;
    spec[field] = list(spec[field]).toSpliced(index, 1);
    report.note(
      set,
      ["template", "spec", field, index],
      "the container dind is dropped, since ARC's chart uses its own in dind mode. To make its settings count, use the pool's dind.args, dind.image and dind.resources.",
    );
  }
  const read = (key: string): unknown => (keys.includes(key) ? dig(written, key) : undefined);
  return {
    containerMode: type,
    workVolumeClaim: read("kubernetesModeWorkVolumeClaim"),
    additionalRoleRules: read("kubernetesModeAdditionalRoleRules"),
  };
}

/** Rendered Docker works as it stands. The hooks need their mode, for their job pods and their rights. */
export function modeOfRendered(
  set: CompleteSet & { kind: "rendered" },
  spec: Mapping,
  report: Report,
): Mapping {
  const containerMode = hookMode(spec);
  const runner = named(spec.containers, RUNNER_CONTAINER);
  if (!containerMode || !runner) {
    if (set.role)
      report.note(set.role, [], "this Role is left out, since its set does not use the container hooks.");
    return {};
  }
  const rules = set.role
    ? "Its Role's further rules are in additionalRoleRules."
    : "Its Role is not in the files: put any further rules in additionalRoleRules.";
  report.note(set, ["template"], `uses the container hooks, so containerMode is ${containerMode}. ${rules}`);
  if (!named(runner.env, REQUIRE_JOB_CONTAINER)) {
    runner.env = [...list(runner.env), { name: REQUIRE_JOB_CONTAINER, value: "false" }];
    report.note(
      set,
      ["template"],
      `${REQUIRE_JOB_CONTAINER} is set to false, so that jobs without a container still run.`,
    );
  }
  return {
    containerMode,
    additionalRoleRules: mappings(dig(set.role?.value, "rules")).filter((rule) => !isGranted(rule)),
  };
}

function hookMode(spec: Mapping): string | undefined {
  const hooks = named(named(spec.containers, RUNNER_CONTAINER)?.env, "ACTIONS_RUNNER_CONTAINER_HOOKS");
  const match = HOOKS.exec(String(hooks?.value));
  return match ? `kubernetes${match[1] ?? ""}` : undefined;
}

function isGranted({ apiGroups, resources, verbs }: Mapping): boolean {
  const isBuiltIn = list(apiGroups).every((group) => group === "" || group === "batch");
  return (
    isBuiltIn &&
    list(resources).every((resource) =>
      list(verbs).every((verb) => GRANTED.get(String(resource))?.includes(String(verb))),
    )
  );
}
