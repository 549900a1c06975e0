import { expect, it } from "vitest";
import { manifests } from "../../../lib/clients/kubernetes/manifests.ts";
import { parseConfig } from "../../../lib/config/load.ts";

const objects = manifests(
  parseConfig({
    name: "blue",
    github: { url: "https://github.com/acme" },
    cluster: "ci",
    pools: { a: {}, b: {}, c: { namespace: "gpu" } },
  }),
);

it("sets up each namespace once, under the deployment's name", () => {
  expect(objects.map(({ kind, metadata }) => [kind, metadata.name, metadata.namespace])).toEqual([
    ...["rollcall-runners", "gpu"].flatMap((namespace) => [
      ["Namespace", namespace, undefined],
      ["Role", "rollcall:blue", namespace],
      ["RoleBinding", "rollcall:blue", namespace],
      ["PodDisruptionBudget", "blue-busy", namespace],
    ]),
    ["ClusterRole", "rollcall:blue", undefined],
    ["ClusterRoleBinding", "rollcall:blue", undefined],
  ]);
});

it("binds only the deployment's group", () => {
  const subjects = objects.flatMap((object) => object.subjects ?? []);
  expect(subjects.map(({ kind, name }) => `${kind} ${name}`)).toEqual(Array(3).fill("Group rollcall:blue"));
});

it("cannot read a Secret, and outside its namespaces can only read nodes", () => {
  const rights = (kind) =>
    objects.find((object) => object.kind === kind).rules.map((rule) => `${rule.resources}: ${rule.verbs}`);
  expect(rights("Role").filter((right) => right.includes("secrets"))).toEqual(["secrets: create"]);
  expect(rights("Role").filter((right) => right.includes("/"))).toEqual(["pods/log: get"]);
  expect(rights("ClusterRole")).toEqual(["nodes: get,list,watch"]);
  expect(rights("Role").filter((right) => right.includes("watch"))).toEqual([
    expect.stringMatching(/^pods:/),
  ]);
});

it("prints the disruption budget, and the right to look for it, only where a pool wants it", () => {
  const off = { disruptionBudget: false };
  const pools = { a: off, b: {}, c: { ...off, namespace: "gpu" } };
  const printed = manifests(
    parseConfig({ name: "Blue", github: { url: "https://github.com/acme" }, cluster: "ci", pools }),
  );
  const budgets = printed.filter(({ kind }) => kind === "PodDisruptionBudget");
  expect(budgets.map(({ metadata, spec }) => [metadata, spec.selector])).toEqual([
    [
      { name: "blue-busy", namespace: "rollcall-runners", labels: { "rollcall/manifests": "Blue" } },
      { matchLabels: { "rollcall/busy": "Blue" } },
    ],
  ]);
  const rights = printed.flatMap(({ metadata, rules = [] }) =>
    rules
      .filter(({ apiGroups }) => apiGroups.includes("policy"))
      .map(({ verbs }) => [metadata.namespace, verbs]),
  );
  expect(rights).toEqual([["rollcall-runners", ["list"]]]);
});
