import { describe, expect, it, vi } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { run } from "../../../lib/cli/import/command.ts";
import { rollcall as spawnRollcall } from "../../support/command.ts";
import { fixture, imported, refusal, runnerOf } from "./importing.ts";

const STOCK = "ghcr.io/actions/actions-runner:latest";
const url = "https://github.com/acme";
const NONE = undefined;

// biome-ignore format: a table
const SHAPES = [
  ["plain-values.yaml", {}, "acme/ci-infra", "aws-linux-amd64-2c-4g", 0, 2, STOCK, NONE],
  ["bare-minimum.yaml", { name: ["gpu"] }, "acme", "gpu", 0, NONE, "ghcr.io/acme/runners:ubuntu-24.04-gpu", NONE],
  ["windows-placeholder.yaml", { name: ["win"], set: ["runnerGroup=ci"] }, "acme", "win", 0, 16, "ghcr.io/acme/ci-windows-2022:latest", NONE],
  ["umbrella-aliases.yaml", {}, "acme", "arc-runner-set-stateless", 10, 50, "ghcr.io/widgets/actions-runner:latest", NONE],
  ["umbrella-templates-only.yaml", { url, name: ["a", "b", "c", "d"] }, "acme", "a b c d", 0, NONE, "registry.example.com/acme/actions-runner:latest", NONE],
  ["umbrella-empty-strings.yaml", { url, set: ["template.spec.containers[0].image=acme/run:1"] }, "acme", "deploy-run", 0, 5, "acme/run:1", "kubernetes"],
  ["flux-anchors.yaml", {}, "acme/home-ops", "home-ops-runner", 0, 3, `ghcr.io/acme/actions-runner:2.337.0@sha256:${"0123456789abcdef".repeat(4)}`, "kubernetes"],
  ["argo-values-object.yaml", {}, "acme/app", "arc-runner-dev", 0, 3, STOCK, "kubernetes"],
  ["argo-values-text.yaml", {}, "acme", "arc-org", 0, 4, "ghcr.io/acme/base-runner:1a2b3c4", NONE],
  ["argo-two-files/application.yaml argo-two-files/values.yaml", {}, "enterprises/acme", "metal-runner", 0, 1, "ghcr.io/acme/external-runner:ubuntu2404", "dind"],
  ["rendered.yaml", {}, "enterprises/acme", "acme-ubuntu-24.04-gpu", 0, 10, `ghcr.io/acme/external-runner:noble@sha256:${"fedcba9876543210".repeat(4)}`, NONE],
  ["rootless-without-url.yaml", { url }, "acme", "arc-runner-set", 0, 5, STOCK, NONE],
  ["chart-defaults.yaml", { url, name: ["linux"] }, "acme", "linux", 0, NONE, STOCK, NONE],
  ["legacy-pair.yaml", {}, "acme/Graphs", "ubuntu", 0, 20, "registry.example.com/acme/runner:ubuntu", NONE],
] as const;

describe.each(SHAPES)("%s", (files, flags, scope, names, least, most, image, mode) => {
  const inputs = files.split(" ").map(fixture);

  it("imports to a valid configuration with its scope, name, bounds, image and mode", () => {
    const { pools, written } = imported(inputs, flags);
    expect(Object.keys(pools)).toEqual(names.split(" "));
    for (const [name, { github, source }] of Object.entries(pools)) {
      const pool = written[name];
      expect(github.url).toBe(`https://github.com/${scope}`);
      expect([pool.minRunners, pool.maxRunners, runnerOf(pool).image, pool.containerMode]).toEqual([
        least,
        most,
        image,
        mode,
      ]);
      expect(pool.labels).toBeInstanceOf(Array);
      expect(source).toBe(files.startsWith("legacy") ? "webhook" : "scale-set");
    }
  });

  it("imports the same with a byte order mark, CRLF, comments and empty documents", () => {
    const saved = inputs.map(({ name, text }) => ({
      name,
      text: `\uFEFF# ours\n---\n---\n${text}---\n# end\n`.replaceAll("\n", "\r\n"),
    }));
    expect(imported(saved, flags).printed).toBe(imported(inputs, flags).printed);
  });
});

describe("what each shape has of its own", () => {
  it("refuses a Terraform template, naming the line", () => {
    expect(refusal(fixture("terraform-template.yaml.tpl"))).toMatch(
      /^terraform-template.yaml.tpl:14: .*rendered/,
    );
  });

  it("asks for everything that is missing at once", () => {
    expect(refusal(fixture("windows-placeholder.yaml"))).toMatch(
      /--name LABEL\n.*:5 runnerGroup: .*--set runnerGroup=VALUE$/,
    );
    expect(refusal(fixture("umbrella-empty-strings.yaml"))).toMatch(
      /--url URL\n.*--set 'template.spec.containers\[0\].image=IMAGE'$/,
    );
    expect(
      refusal(fixture("umbrella-templates-only.yaml")).match(/--name gha-runner-scale-set\S*=LABEL/g),
    ).toHaveLength(4);
    expect(refusal(fixture("argo-two-files/application.yaml"))).toContain(
      "$values/ci/runners/metal/values.yaml",
    );
    expect(refusal(fixture("argo-two-files/values.yaml"))).toContain("--name LABEL");
  });

  it.each([
    ["rootless-without-url.yaml", { url }],
    ["windows-placeholder.yaml", { name: ["arc-runner-set"], set: ["runnerGroup=ci"] }],
  ])("changes nothing in the pod's spec of %s but to name the chart's service account", (name, flags) => {
    const { spec } = parse(fixture(name).text).template;
    expect(imported(fixture(name), flags).pool.template.spec).toEqual({
      ...spec,
      serviceAccountName: "arc-runner-set-gha-rs-no-permission",
    });
  });

  it("gives a Windows pod that does not say so the time to pull its image", () => {
    expect(
      imported(fixture("windows-placeholder.yaml"), { name: ["win"], set: ["runnerGroup=ci"] }).pool
        .startTimeout,
    ).toBe("20m");
  });

  it("takes a disabled set once it is switched on, under its own organisation", () => {
    const { written, notes } = imported(fixture("umbrella-aliases.yaml"), {
      set: ["arcRunnersLabs.enabled=true"],
    });
    expect(written.labs.github.url).toBe("https://github.com/acme-labs");
    expect(written["arc-runner-set-stateless"].github.url).toBe(url);
    expect(notes).toMatch(/arcController: left out[\s\S]*arcRunnersArm is switched off/);
  });

  it("resolves anchors that lie outside the values", () => {
    expect(imported(fixture("flux-anchors.yaml")).pool.template.spec).toMatchObject({
      serviceAccountName: "home-ops-runner",
      securityContext: { runAsUser: 1001 },
    });
  });

  it("keeps Argo's destination namespace and the account of the kubernetes mode", () => {
    expect(imported(fixture("argo-values-object.yaml")).pool).toMatchObject({
      namespace: "arc-runners",
      workVolumeClaim: { accessModes: ["ReadWriteOnce"] },
      template: { spec: { serviceAccountName: "arc-runner-dev-gha-rs-kube-mode" } },
    });
  });

  it("keeps the label that an anti-affinity rule selects, and counts lines inside a block of text", () => {
    const { pool, notes } = imported(fixture("argo-values-text.yaml"));
    expect(pool.template.metadata.labels).toMatchObject({ "actions.github.com/scale-set-name": "arc-org" });
    expect(notes).toContain("argo-values-text.yaml:11 githubConfigSecret");
  });

  it("drops the dind container that the chart dropped", () => {
    const { pool, notes } = imported(
      ["argo-two-files/values.yaml", "argo-two-files/application.yaml"].map(fixture),
    );
    expect(pool.template.spec.containers).toHaveLength(1);
    expect(notes).toContain("dind.args");
  });

  it("keeps a rendered set's pod, labels and group, without tracking labels, also from a List", () => {
    const items = parseAllDocuments(fixture("rendered.yaml").text).map((each) => each.toJS());
    const { pool, printed } = imported(fixture("rendered.yaml"));
    expect(pool).toMatchObject({
      namespace: "gpu-runners",
      runnerGroup: "GPUs",
      adoptScaleSet: true,
      labels: items[3].spec.runnerScaleSetLabels,
    });
    expect(pool.template.spec).toEqual(items[3].spec.template.spec);
    const labels = Object.keys(pool.template.metadata.labels).filter((key) => !key.startsWith("actions"));
    expect(labels).toEqual(["app.kubernetes.io/component", "app.kubernetes.io/part-of", "team"]);
    expect(imported({ name: "live.json", text: JSON.stringify({ kind: "List", items }) }).printed).toBe(
      printed,
    );
  });

  it("writes out a legacy runner's implicit labels and keeps Docker inside it", () => {
    const { pool } = imported(fixture("legacy-pair.yaml"));
    expect(pool.labels).toEqual(["ubuntu2004", "self-hosted", "linux", "x64"]);
    expect(runnerOf(pool)).toMatchObject({
      securityContext: { privileged: true },
      resources: { limits: { memory: "16Gi" } },
    });
    expect(runnerOf(pool).command.join(" ")).toContain("dockerd");
  });
});

describe("the command", () => {
  async function rollcall(name, options = {}) {
    const spies = [process.stdout, process.stderr].map((stream) =>
      vi.spyOn(stream, "write").mockReturnValue(true),
    );
    const status = await run([`test/fixtures/arc/${name}`], options);
    const [stdout = "", stderr] = spies.map((spy) => spy.mock.calls.join(""));
    vi.restoreAllMocks();
    return { status, stdout, stderr };
  }

  it("prints the rest when the cluster is not given, and says what is left to do", async () => {
    const { status, stdout, stderr } = await rollcall("plain-values.yaml");
    expect(status).toBe(0);
    expect(stdout).toMatch(/^# cluster: /);
    expect(parse(stdout).pools["aws-linux-amd64-2c-4g"].maxRunners).toBe(2);
    expect(stderr).toMatch(/--namespace NAME[\s\S]*allowPublicRepositories: true[\s\S]*--cluster NAME/);
  });

  it("prints nothing when a value is missing", async () => {
    expect(await rollcall("chart-defaults.yaml", { json: true })).toMatchObject({ status: 1, stdout: "" });
  });

  it("takes standard input and every flag", () => {
    const flags = `- --json --name linux --url ${url} --namespace ci --cluster eks --set minRunners=1 --set maxRunners=2`;
    const { stdout } = spawnRollcall(["import", ...flags.split(" ")], fixture("chart-defaults.yaml").text);
    expect(JSON.parse(stdout)).toMatchObject({
      cluster: "eks",
      github: { url },
      pools: { linux: { namespace: "ci", minRunners: 1, maxRunners: 2 } },
    });
  });
});
