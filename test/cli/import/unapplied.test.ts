import { describe, expect, it } from "vitest";
import {
  application,
  file,
  fileAt,
  helmRelease,
  imported,
  inFolder,
  object,
  refusal,
  values,
} from "./importing.ts";

const LIVE = /kubectl get autoscalingrunnersets\S* -A -o yaml \| rollcall import -/;
const CHART = "gha-runner-scale-set";
const release = fileAt("base/release.yaml", helmRelease());
const kustomization = (folder, fields) => fileAt(`${folder}/kustomization.yaml`, fields);
const fluxKustomization = (spec) => ({
  apiVersion: "kustomize.toolkit.fluxcd.io/v1",
  ...object("Kustomization", "apps", { spec }),
});

describe("what bears on a set and is not applied", () => {
  it.each(
    Object.entries({
      "a namespace": [
        [release, kustomization("base", { namespace: "x", resources: ["release.yaml"] })],
        "kustomize build base |",
      ],
      "an overlay, two folders away": [
        inFolder([
          release,
          kustomization("base", { resources: ["release.yaml"] }),
          kustomization("shared", { resources: ["../base"] }),
          kustomization("my prod", { resources: ["../shared/"], patches: [{ path: "more.yaml" }] }),
        ]),
        "kustomize build 'my prod' |",
      ],
      "a resource that is not given": [
        [release, kustomization("base", { resources: ["release.yaml", "policy.yaml"] })],
        "lists base/policy.yaml",
      ],
      "a release that is not a resource": [
        [release, kustomization("base", { resources: [] })],
        "does not list base/release.yaml",
      ],
      "a chart in a Kustomization": [
        [kustomization(".", { helmCharts: [{ name: CHART }] })],
        "--enable-helm .",
      ],
      "a patch by itself": [[file(helmRelease({ chart: undefined }))], "so it is a patch"],
      "a patch beside its release": [
        [release, file(helmRelease({ values: values({ runnerScaleSetName: "other" }) }))],
        "a patch or a variant",
      ],
      "a JSON patch": [
        [release, file([{ op: "replace", path: "/spec/values/maxRunners", value: 9 }])],
        "is a patch",
      ],
      "Flux's substitutions": [
        [release, file(fluxKustomization({ path: "./base", postBuild: { substitute: { A: "b" } } }))],
        "flux build kustomization apps --path ./base",
      ],
      "a post-renderer": [[file(helmRelease({ postRenderers: [{ kustomize: {} }] }))], "postRenderers"],
      "a chart's other values files": [
        [file(helmRelease({ chart: { spec: { chart: CHART, valuesFiles: ["a.yaml"] } } }))],
        "valuesFiles",
      ],
      "values in a Secret": [
        [file(helmRelease({ valuesFrom: [{ kind: "Secret", name: "more" }] }))],
        "the Secret more",
      ],
      "Flux's chart in git": [
        [
          file(
            helmRelease({ chart: { spec: { chart: `./${CHART}`, sourceRef: { kind: "GitRepository" } } } }),
          ),
        ],
        "not the one that ARC publishes",
      ],
      "another chart behind a chartRef": [
        [
          file(
            helmRelease({ chart: undefined, chartRef: { kind: "OCIRepository", name: CHART } }),
            object("OCIRepository", CHART, { spec: { url: "oci://example.com/our-runners" } }),
          ),
        ],
        "not the one that ARC publishes",
      ],
      "an old chart": [
        [file(helmRelease({ chart: { spec: { chart: CHART, version: "0.4.0" } } }))],
        "before 0.6.1",
      ],
      "a chart's own values": [
        [file(application("a", { path: "charts/a", helm: { valuesObject: { [CHART]: values({}) } } }))],
        "charts/a/values.yaml, which Helm always reads",
      ],
      "Argo's file parameters": [
        [
          file(
            application("a", {
              chart: CHART,
              helm: { valuesObject: values({}), fileParameters: [{ name: "a", path: "b" }] },
            }),
          ),
        ],
        "fileParameters",
      ],
      "Argo's Kustomize options": [
        [release, file(application("a", { path: "base", kustomize: { namePrefix: "x" } }))],
        "argocd app manifests a",
      ],
      "an ApplicationSet": [
        [release, file(object("ApplicationSet", "a", { spec: {} }))],
        "this ApplicationSet generates",
      ],
      "a helmfile": [
        [release, fileAt("all.yaml", { releases: [{ name: "a", chart: "./ours" }] })],
        "helmfile template -f all.yaml",
      ],
      "Fleet's file": [
        [file({ helm: { chart: `oci://example.com/${CHART}`, values: values({}) } })],
        "another tool's file",
      ],
      "k3s's HelmChart": [
        [release, file(object("HelmChart", "a", { spec: { chart: CHART } }))],
        "this HelmChart holds",
      ],
      "a script in a folder": [
        inFolder([release, { name: "up.sh", text: `helm install a ${CHART} --set maxRunners=3` }]),
        "up.sh",
      ],
      "the experimental chart's keys": [
        [file({ auth: { url: "https://github.com/acme" }, runner: { container: { image: "a" } } })],
        "-experimental",
      ],
      "a list of sets for a chart of one's own": [
        [file(values({ sizes: [{ name: "big", maxRunners: 3 }] }))],
        "holds more sets",
      ],
      "a chart with no dependency on ARC's": [
        [fileAt("c/values.yaml", values({})), fileAt("c/Chart.yaml", { apiVersion: "v2", name: "c" })],
        "NAME c |",
      ],
      "mostly other keys": [
        [file({ maxRunners: 3, org: "acme", disk: "5Gi", arm: true })],
        "most of these keys",
      ],
    }),
  )("stops the import, with the way to go on: %s", (_, [files, words]) => {
    const message = refusal(files);
    expect(message).toContain(words);
    expect(message).toMatch(LIVE);
  });

  it("is asked for, if it is one value from a Secret that a pool needs", () => {
    const from = (targetPath) => ({ kind: "Secret", name: "s", valuesKey: "k", targetPath });
    const input = file(
      helmRelease({ valuesFrom: [from("githubConfigSecret.github_token"), from("runnerGroup")] }),
    );
    expect(refusal(input)).toMatch(/^[^\n]*--set runnerGroup=VALUE$/);
    expect(imported(input, { set: ["runnerGroup=ci"] }).pool.runnerGroup).toBe("ci");
  });
});

it("goes on past what has nothing to do with runners", () => {
  const files = inFolder([
    release,
    kustomization("base", { resources: ["release.yaml"] }),
    kustomization("dns", { namespace: "dns", resources: ["remote.yaml"] }),
    fileAt("flux.yaml", fluxKustomization({ path: "./dns", targetNamespace: "dns" })),
    { name: "web/templates/a.yaml", text: "{{- if .Values.a }}\na: 1\n{{- end }}\n" },
  ]);
  expect(Object.keys(imported(files).written)).toEqual(["linux"]);
});

describe("an umbrella chart in git", () => {
  const chart = fileAt("ops/ci/Chart.yaml", {
    apiVersion: "v2",
    name: "ci",
    dependencies: [
      { name: CHART, alias: "small", condition: "use.small" },
      { name: CHART, alias: "big", tags: ["costly"] },
      { name: CHART, alias: "always" },
    ],
  });
  const set = (runnerScaleSetName) => values({ runnerScaleSetName, maxRunners: 2, enabled: false });
  const own = fileAt("ops/ci/values.yaml", {
    defaults: set("anchor"),
    use: { small: false },
    tags: { costly: false },
    ...Object.fromEntries(["small", "big", "always"].map((name) => [name, set(name)])),
  });

  it("has the sets that its Chart.yaml switches on", () => {
    expect(Object.keys(imported([chart, own]).written)).toEqual(["always"]);
  });

  it("has its own values under an Application's", () => {
    const live = fileAt("env/live.yaml", { use: { small: true }, small: { minRunners: 1 } });
    const app = file(application("ci", { path: "ops/ci", helm: { valueFiles: ["../../env/live.yaml"] } }));
    expect(imported([live, app, chart, own]).written.small).toMatchObject({ minRunners: 1, maxRunners: 2 });
  });
});

describe("an Application's values file", () => {
  const source = (...valueFiles) => ({ chart: CHART, helm: { valueFiles } });

  it("does not stand for two", () => {
    const app = file(application("a", source("$values/all/values.yaml", "$values/prod/values.yaml")));
    expect(refusal([app, fileAt("all/values.yaml", values({}))])).toMatch(
      /^[^\n]*prod\/values.yaml. Add that file[^\n]*$/,
    );
  });

  it("is no chart's, though the Application syncs its folder too", () => {
    const app = object("Application", "a", {
      spec: { sources: [source("$v/ci/values.yaml"), { path: "ci" }] },
    });
    expect(Object.keys(imported([file(app), fileAt("ci/values.yaml", values({}))]).written)).toEqual([
      "linux",
    ]);
  });
});
