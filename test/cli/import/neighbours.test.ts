import { basename } from "node:path";
import { describe, expect, it } from "vitest";
import {
  application,
  file,
  fileAt,
  helmRelease,
  imported,
  inFolder,
  object,
  pod,
  refusal,
  runnerOf,
  values,
} from "./importing.ts";

const chart = "gha-runner-scale-set";
const release = fileAt("base/release.yaml", helmRelease());
const deployment = object("RunnerDeployment", "old", {
  spec: { template: { spec: { organization: "acme" } } },
});
const autoscaler = (maxReplicas) =>
  object("HorizontalRunnerAutoscaler", "old", {
    spec: { scaleTargetRef: { name: "old" }, minReplicas: 0, maxReplicas },
  });
const configMap = (maxRunners) =>
  object("ConfigMap", "more", { data: { "values.yaml": `maxRunners: ${maxRunners}` } });
const takesMore = (name) => helmRelease({ valuesFrom: [{ kind: "ConfigMap", name: "more" }] }, name);
const maxima = ({ written }) => Object.values(written).map(({ maxRunners }) => maxRunners);
const jsonPatch = [{ op: "replace", path: "/spec/template/spec/priorityClassName", value: "low" }];

describe("a file beside a set's", () => {
  it.each([
    ["a HelmRelease", [helmRelease()], object("HelmRelease", "linux", { spec: { targetNamespace: "live" } })],
    [
      "an Application",
      [application("a", { chart, helm: { valuesObject: values() } })],
      application("a", undefined, { name: "west" }),
    ],
    ["an autoscaler", [deployment, autoscaler(3)], autoscaler(30)],
    ["a ConfigMap", [takesMore("linux"), configMap(3)], configMap(30)],
    ["anything, by operations", [deployment], jsonPatch],
  ])("stops the import if it patches %s", (_, originals, patch) => {
    expect(refusal([file(...originals), fileAt("patch.yaml", patch)])).toMatch(
      /^patch.yaml.*is a patch.*kustomize build/,
    );
  });

  it("is passed over in a folder if it patches something else", () => {
    expect(imported(inFolder([release, fileAt("web/patch.yaml", jsonPatch)])).pools).toHaveProperty("linux");
  });

  it("stops the import if it runs Helm on the chart", () => {
    const tasks = {
      tasks: { up: { cmds: [`helm upgrade linux oci://ghcr.io/${chart} --set maxRunners=9`] } },
    };
    expect(refusal(inFolder([file(values()), fileAt("Taskfile.yaml", tasks)]))).toContain("Taskfile.yaml");
  });

  it.each([{ proxy: null }, { template: { metadata: { labels: { a: "b" } } }, team: "build" }])(
    "stops the import if it has only %j",
    (overlay) => {
      expect(refusal([file(values()), fileAt("live.yaml", overlay)])).toMatch(/^live.yaml.*--base/);
    },
  );

  it("is left out if it has only the credentials", () => {
    const { notes } = imported([file(values()), fileAt("secret.yaml", { githubConfigSecret: "app" })]);
    expect(notes).toContain("secret.yaml:1 githubConfigSecret: left out");
  });

  it("is refused as a --base that lies under nothing", () => {
    expect(() => imported(release, {}, [file({ maxRunners: 3 })])).toThrow("no values file is there");
  });

  it("is seen to bear on it from inside the folder that it names", () => {
    const flux = {
      apiVersion: "kustomize.toolkit.fluxcd.io/v1",
      ...object("Kustomization", "builds", {
        spec: { path: `./${basename(process.cwd())}/base`, targetNamespace: "live" },
      }),
    };
    expect(refusal(inFolder([release, fileAt("ks.yaml", flux)]))).toContain("flux build kustomization");
  });
});

describe("of several objects with one name, a set takes", () => {
  it("the autoscaler in its own file", () => {
    const files = [
      fileAt("east.yaml", deployment, autoscaler(3)),
      fileAt("west.yaml", deployment, autoscaler(30)),
    ];
    expect(maxima(imported(files, { cluster: ["east", "west.yaml=west"] }))).toEqual([3, 30]);
  });

  it("the ConfigMap in its own folder", () => {
    const files = [3, 30].flatMap((most) => [
      fileAt(`${most}/a.yaml`, takesMore(`set-${most}`)),
      fileAt(`${most}/b.yaml`, configMap(most)),
    ]);
    expect(maxima(imported(files))).toEqual([3, 30]);
  });
});

describe("keys that ARC's chart ignores do not stop the import", () => {
  const stray = { image: "a", cpu: 1, disk: "5Gi", arm: true };

  it("of a release that names the chart", () => {
    expect(imported(file(helmRelease({ values: values(stray) }))).notes).toContain("disk: left out");
  });

  it("of values with a URL and a runner", () => {
    expect(imported(file(values({ ...stray, template: pod() }))).notes).toContain("disk: left out");
  });
});

describe("what looks like a placeholder", () => {
  const env = [{ name: "FORMAT", value: "{{.Name}}" }];

  it("is kept in a set that is installed", () => {
    const installed = object("AutoscalingRunnerSet", "a", { spec: values({ template: pod({ env }) }) });
    installed.metadata.uid = "1";
    expect(runnerOf(imported(file(installed)).pool).env).toEqual(env);
  });

  it("is asked for if Argo would fill it in", () => {
    const parameters = [{ name: "template.spec.containers[0].env[0].value", value: "$ARGOCD_APP_NAME" }];
    const helm = { valuesObject: values({ template: pod({ env }) }), parameters };
    expect(refusal(file(application("a", { chart, helm })))).toContain("holds a placeholder");
  });
});
