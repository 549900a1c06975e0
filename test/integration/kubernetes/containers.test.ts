import { afterAll, beforeAll, expect, it } from "vitest";
import { printableYaml } from "../../../lib/cli/io/yaml.ts";
import { manifests } from "../../../lib/clients/kubernetes/manifests.ts";
import { parseConfig } from "../../../lib/config/load.ts";
import { MINUTE } from "../../../lib/core/util/time.ts";
import { file, imported, object, pod, runnerOf, values } from "../../cli/import/importing.ts";
import { CA_BUNDLE } from "../../support/pods.ts";
import { type ControlPlane, startControlPlane } from "../support/control-plane.ts";
import { until } from "../support/tools.ts";
import { BASE_CONFIG } from "./real-cluster.ts";
import { startRollcall } from "./rollcall.ts";

let plane: ControlPlane;
beforeAll(async () => {
  plane = await startControlPlane();
});
afterAll(() => plane?.stop());

const NETWORK = {
  proxy: { http: "http://proxy.test:3128", https: "http://proxy.test:3128", credentialsSecret: "proxy" },
  caBundle: CA_BUNDLE,
};

/** Rollcall with one pool, and no rights but those that its manifests print. */
async function begin(namespace: string, { metadata, spec = {}, ...pool }, top = {}) {
  const pools = { linux: { ...pool, template: { spec } } };
  const objects = manifests(parseConfig({ ...BASE_CONFIG, ...top, namespace, pools }));
  await plane.apply(objects.map(printableYaml).join("---\n"));
  const account = `/api/v1/namespaces/${namespace}/serviceaccounts/default`;
  await until("the default service account", () => plane.admin.client.find(account));
  return startRollcall({ plane, takeNamespace: async () => namespace }, { metadata, spec, pool, top });
}

const GPU = {
  serviceAccountName: "gpu-gha-rs-no-permission",
  initContainers: [{ name: "warm", image: "busybox", volumeMounts: [{ name: "cache", mountPath: "/c" }] }],
  containers: [
    { name: "metrics", image: "exporter:1" },
    { name: "runner", resources: { limits: { cpu: 1.5, "nvidia.com/gpu": 1 } } },
  ],
  volumes: [{ name: "cache", emptyDir: {} }],
};
const WINDOWS = {
  os: { name: "windows" },
  containers: [
    {
      name: "runner",
      image: "win:1",
      command: ["run.cmd"],
      args: ["--jitconfig", "$(ACTIONS_RUNNER_INPUT_JITCONFIG)"],
    },
  ],
};

it.each([
  [
    "dind",
    { containerMode: "dind", dind: { args: ["--mtu=1400"], resources: { limits: { cpu: 2 } } } },
    false,
  ],
  ["kubernetes", { containerMode: "kubernetes" }, true],
  [
    "novolume",
    { containerMode: "kubernetes-novolume", spec: { serviceAccountName: "a-gha-rs-kube-mode" } },
    true,
  ],
  ["gpu", { containerMode: "dind", ca: { configMap: "own", key: "ca.crt" }, spec: GPU }, false],
  ["windows", { spec: WINDOWS }, false],
])("has its %s pod accepted, with a proxy and a CA", async (name, pool, hasToken) => {
  const rollcall = await begin(name, pool, NETWORK);
  rollcall.queueJobs(1, MINUTE);
  const { spec } = await rollcall.auditUntil("a pod", async () => (await rollcall.pods())[0]);
  const runner = spec.containers.find((container) => container.name === "runner");
  expect(runner.env.map((each) => each.name)).toEqual(
    expect.arrayContaining(["https_proxy", "NODE_EXTRA_CA_CERTS"]),
  );
  expect(spec.volumes.some((volume) => volume.name.startsWith("kube-api-access"))).toBe(hasToken);
});

it("shields a job's pod, and deletes all that the hooks left when the runner is deleted", async () => {
  const namespace = "hooks";
  // Nothing here provisions disks.
  const spec = { volumes: [{ name: "work", emptyDir: {} }] };
  const rollcall = await begin(namespace, { containerMode: "kubernetes", maxRunners: 1, spec });
  const [job] = rollcall.queueJobs(1, 10 * MINUTE);
  const runner = await rollcall.auditUntil("the job to start", () => job.runnerName);
  const account = `system:serviceaccount:${namespace}:${(await rollcall.pod(runner)).spec.serviceAccountName}`;
  const asHooks = (...args: string[]) =>
    plane.kubectl(`--as=${account}`, `--namespace=${namespace}`, ...args);

  for (const owner of [runner, "arc-runner"]) {
    const label = `runner-pod=${owner}`;
    await asHooks("run", `${owner}-workflow`, "--image=job:1", "--restart=Never", `--labels=${label}`);
    await asHooks("create", "secret", "generic", `${owner}-secret`, "--from-literal=key=value");
    await asHooks("create", "job", `${owner}-step`, "--image=step:1");
    await plane.kubectl(
      `--namespace=${namespace}`,
      "label",
      `secret/${owner}-secret`,
      `job/${owner}-step`,
      label,
    );
  }
  const shield = async (owner: string) =>
    (await rollcall.pod(`${owner}-workflow`)).metadata.annotations?.["karpenter.sh/do-not-disrupt"];
  expect(await rollcall.auditUntil("the shield", () => shield(runner))).toBe("true");

  await plane.admin.client.send("DELETE", rollcall.path("pods", runner));
  await rollcall.auditUntil(
    "the job pods' deletion",
    () => rollcall.partition().runners.get(runner)?.jobPods.deletedAt,
  );
  const left = await asHooks("get", "pods,secrets,jobs", "--selector=runner-pod", "--output=name");
  expect(left.trim().split("\n")).toEqual([
    "pod/arc-runner-workflow",
    "secret/arc-runner-secret",
    "job.batch/arc-runner-step",
  ]);
  expect(await shield("arc-runner")).toBeUndefined();
});

it("makes pods that an imported set's policies still select, and that run the image's entrypoint", async () => {
  const namespace = "imported";
  const policy = (name, matchLabels) => ({
    apiVersion: "networking.k8s.io/v1",
    ...object(
      "NetworkPolicy",
      name,
      { spec: { podSelector: { matchLabels }, policyTypes: ["Egress"] } },
      namespace,
    ),
  });
  const given = policy("in-the-input", { "app.kubernetes.io/instance": "linux" });
  const policies = [
    given,
    policy("by-set", {
      "actions.github.com/scale-set-name": "linux",
      "actions.github.com/scale-set-namespace": namespace,
    }),
    policy("by-part", {
      "app.kubernetes.io/component": "runner",
      "app.kubernetes.io/part-of": "gha-runner-scale-set",
    }),
    policy("by-owner", { "actions.github.com/organization": "acme", "actions-ephemeral-runner": "True" }),
    policy("for-another-set", { "actions.github.com/scale-set-name": "other" }),
  ];
  const set = values({ namespaceOverride: namespace, template: pod({ command: undefined }) });
  const rollcall = await begin(namespace, imported(file(set, given)).pool.template);
  await plane.apply(policies.map(printableYaml).join("---\n"));
  rollcall.queueJobs(1, MINUTE);
  const made = await rollcall.auditUntil("a pod", async () => (await rollcall.pods())[0]);

  const { client } = plane.admin;
  const selecting = [];
  for (const { metadata, spec } of await client.list(
    `/apis/networking.k8s.io/v1/namespaces/${namespace}/networkpolicies`,
  )) {
    const selector = Object.entries(spec.podSelector.matchLabels).map((pair) => pair.join("="));
    const pods = await client.list(
      `/api/v1/namespaces/${namespace}/pods?labelSelector=${encodeURIComponent(selector.join())}`,
    );
    if (pods.some((each) => each.metadata.name === made.metadata.name)) selecting.push(metadata.name);
  }
  expect(selecting).toEqual(["by-owner", "by-part", "by-set", "in-the-input"]);
  expect(runnerOf({ template: made })).not.toHaveProperty("command");
});
