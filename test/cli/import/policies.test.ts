import { describe, expect, it } from "vitest";
import { file, imported, object, pod, values } from "./importing.ts";

const set = (more) => values({ namespaceOverride: "ci", ...more });
const labelsBeside = (...documents) => imported(file(...documents)).pool.template.metadata?.labels ?? {};
const policy = (podSelector) => object("NetworkPolicy", "confine", { spec: { podSelector } });
const legacy = object("RunnerDeployment", "old", { spec: { template: { spec: { organization: "acme" } } } });
const INSTANCE = "app.kubernetes.io/instance";

describe("a pod's labels", () => {
  it("are those that ARC's controller gave it, for policies that are not in the input", () => {
    expect(
      labelsBeside(
        set({ runnerScaleSetName: "big_one", githubConfigUrl: "https://github.com/acme/.github" }),
      ),
    ).toEqual({
      "actions.github.com/scale-set-name": "big-one",
      "actions.github.com/scale-set-namespace": "ci",
      "actions.github.com/organization": "acme",
      "actions.github.com/repository": "github",
      "actions-ephemeral-runner": "True",
      "app.kubernetes.io/name": "big_one",
      "app.kubernetes.io/component": "runner",
      "app.kubernetes.io/part-of": "gha-runner-scale-set",
    });
  });

  it.each([
    ["a NetworkPolicy", policy({ matchLabels: { [INSTANCE]: "linux" } })],
    ["an expression", policy({ matchExpressions: [{ key: INSTANCE, operator: "Exists" }] })],
    [
      "Cilium",
      object("CiliumNetworkPolicy", "a", {
        spec: { endpointSelector: { matchLabels: { [`k8s:${INSTANCE}`]: "linux" } } },
      }),
    ],
    ["Calico", object("GlobalNetworkPolicy", "a", { spec: { selector: `${INSTANCE} == 'linux'` } })],
  ])("include one that Argo tracks by, if %s selects it", (_, selecting) => {
    expect(labelsBeside(set(), selecting)[INSTANCE]).toBe("linux");
  });

  it("do not include it for a policy on other pods", () => {
    expect(labelsBeside(set(), policy({ matchLabels: { [INSTANCE]: "grafana" } }))).not.toHaveProperty([
      INSTANCE,
    ]);
  });

  it("cannot include the chart's version, which is said", () => {
    const { notes } = imported(file(set(), policy({ matchLabels: { "helm.sh/chart": "gha-rs-0.14.2" } })));
    expect(notes).toMatch(
      /warning: the NetworkPolicy confine selects pods by helm.sh\/chart.*no longer apply/,
    );
  });

  it("include a legacy deployment's only if they are selected, and either way with a warning", () => {
    const selecting = policy({ matchLabels: { "runner-deployment-name": "old" } });
    expect(labelsBeside(legacy, selecting)).toEqual({ "runner-deployment-name": "old" });
    expect(imported(file(legacy, selecting)).notes).toMatch(/warning: keeps .*takes any pod with this label/);
    expect(labelsBeside(legacy)).toEqual({});
    expect(imported(file(legacy)).notes).toMatch(/warning: the pods lose .*no longer confines/);
  });
});

it.each([
  ["ci", "linux", false],
  ["ci", "other", true],
  ["elsewhere", "linux", true],
])("beside a budget in %s for the set %s, disruptionBudget is %s", (namespace, name, expected) => {
  const selector = { matchLabels: { "actions.github.com/scale-set-name": name } };
  const budget = object("PodDisruptionBudget", "a", { spec: { selector } }, namespace);
  expect(imported(file(set(), budget)).pools.linux.disruptionBudget).toBe(expected);
});

describe("the API token of the chart's account", () => {
  const name = "linux-gha-rs-no-permission";
  const tokenWith = (...documents) =>
    imported(file(...documents)).pool.template.spec.automountServiceAccountToken;

  it.each([
    [{ kind: "ServiceAccount", name, namespace: "ci" }, true],
    [{ kind: "User", name: `system:serviceaccount:ci:${name}` }, true],
    [{ kind: "Group", name: "system:serviceaccounts:ci" }, true],
    [{ kind: "Group", name: "system:serviceaccounts" }, undefined],
    [{ kind: "ServiceAccount", name, namespace: "elsewhere" }, undefined],
  ])("with a binding of %j is mounted: %s", (subject, expected) => {
    expect(tokenWith(set(), object("ClusterRoleBinding", "a", { subjects: [subject] }))).toBe(expected);
  });

  it("is mounted for Vault's agent, and a legacy runner's for a binding of the default account", () => {
    const metadata = { annotations: { "vault.hashicorp.com/agent-inject": "true" } };
    expect(tokenWith(set({ template: { metadata } }))).toBe(true);
    expect(
      tokenWith(
        legacy,
        object("RoleBinding", "a", { subjects: [{ kind: "ServiceAccount", name: "default" }] }),
      ),
    ).toBe(true);
  });

  it("is said to be left out", () => {
    expect(imported(file(set())).notes).toContain("set automountServiceAccountToken: true");
  });

  it("goes with an account that another chart named, which is said", () => {
    const rendered = object("AutoscalingRunnerSet", "r", {
      spec: set({ template: pod({}, { serviceAccountName: "r-no-permission" }) }),
    });
    rendered.metadata.annotations = {
      "actions.github.com/cleanup-no-permission-service-account-name": "r-no-permission",
    };
    expect(imported(file(rendered)).notes).toContain("Helm deletes the account r-no-permission");
  });
});

describe("in a whole cluster's objects", () => {
  const elsewhere = (kind, spec) => object(kind, "gitlab-runner", { spec }, "gitlab");

  it("those of other pods add no label and no warning", () => {
    const { pool, notes } = imported(
      file(
        set(),
        elsewhere("PodDisruptionBudget", {
          selector: { matchLabels: { "app.kubernetes.io/managed-by": "Helm" } },
        }),
        elsewhere("NetworkPolicy", { podSelector: { matchLabels: { "helm.sh/chart": "gitlab-1" } } }),
        policy({ matchExpressions: [{ key: INSTANCE, operator: "In", values: ["grafana"] }] }),
        {
          kind: "ServiceAccount",
          metadata: { name: "dns", annotations: { "eks.amazonaws.com/role-arn": "a" } },
        },
      ),
    );
    expect(pool.template.metadata.labels).toEqual(labelsBeside(set()));
    expect(notes).not.toContain("warning");
  });

  it("a policy that admits the pods from another namespace keeps their label", () => {
    const from = [{ namespaceSelector: {}, podSelector: { matchLabels: { [INSTANCE]: "linux" } } }];
    expect(labelsBeside(set(), elsewhere("NetworkPolicy", { ingress: [{ from }] }))[INSTANCE]).toBe("linux");
  });

  it("a policy in the set's namespace is warned of, whatever it is called", () => {
    const { notes } = imported(
      file(set(), policy({ matchLabels: { "app.kubernetes.io/version": "0.14.2" } })),
    );
    expect(notes).toContain("no longer apply");
  });
});
