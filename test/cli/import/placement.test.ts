import { describe, expect, it } from "vitest";
import {
  application,
  file,
  fileAt,
  helmRelease,
  imported,
  object,
  pod,
  refusal,
  values,
} from "./importing.ts";

const app = (name, destination, more = {}) =>
  application(
    name,
    { chart: "gha-runner-scale-set", helm: { valuesObject: values({ runnerScaleSetName: name, ...more }) } },
    destination,
  );
const clustersOf = ({ pools }) =>
  Object.fromEntries(Object.entries(pools).map(([name, { cluster }]) => [name, cluster]));
const live = (runnerGroup) =>
  object("AutoscalingRunnerSet", "linux", {
    spec: { githubConfigUrl: "https://github.com/acme", runnerGroup, template: pod({}) },
  });

describe("sets of one name", () => {
  it("become pools that serve the same label, with the same accounts", () => {
    const { pools } = imported(file(values({}), values({ githubConfigUrl: "https://github.com/acme-labs" })));
    expect(Object.keys(pools)).toEqual(["linux-acme", "linux-acme-labs"]);
    for (const { runsOn, template } of Object.values(pools))
      expect([runsOn, template.spec.serviceAccountName]).toEqual(["linux", "linux-gha-rs-no-permission"]);
  });

  it("take no other set's name", () => {
    const sets = [
      values({ runnerGroup: "a" }),
      values({ runnerGroup: "b" }),
      values({ runnerScaleSetName: "linux-a" }),
    ];
    expect(Object.keys(imported(file(...sets)).pools)).toEqual(["linux-a-2", "linux-b", "linux-a"]);
  });

  it("are refused in one scope and runner group", () => {
    expect(refusal(file(values({}), values({ runnerGroup: "Default" })))).toMatch(
      /^in.yaml:4: is the same scale set as in.yaml:1/,
    );
  });

  it("are asked for their clusters, if one cluster could not hold both", () => {
    const files = [fileAt("east.yaml", live("east")), fileAt("west.yaml", live("west"))];
    expect(refusal(files)).toContain("--cluster set2=NAME");
    expect(clustersOf(imported(files, { cluster: ["east", "west.yaml=west"] }))).toEqual({
      "linux-east": "east",
      "linux-west": "west",
    });
  });
});

it("keeps a name that no pool can have as the label", () => {
  expect(imported(file(values({ runnerScaleSetName: "2404" }))).pools["2404-pool"].runsOn).toBe("2404");
});

describe("destinations", () => {
  it("stay apart, and the tool's own cluster is the one that --cluster names", () => {
    const input = file(app("a", { server: "https://kubernetes.default.svc" }), app("b", { name: "west" }));
    expect(clustersOf(imported(input))).toEqual({ a: "ci", b: "west" });
    expect(clustersOf(imported(input, { cluster: ["ci", "west=eks-2"] }))).toEqual({ a: "ci", b: "eks-2" });
  });

  it("are all the cluster that --cluster names, if they are the same", () => {
    expect(clustersOf(imported(file(app("a", { name: "x" }), app("b", { name: "x" }))))).toEqual({
      a: "ci",
      b: "ci",
    });
  });

  it.each([
    ["https://a1.eks.example.com", app("b", { server: "https://a1.eks.example.com" })],
    ["kubeConfig/far", helmRelease({ kubeConfig: { secretRef: { name: "far" } } }, "b")],
  ])("are asked for when %s is no cluster's name", (destination, far) => {
    const input = file(app("a", {}), far);
    expect(refusal(input)).toContain(`${destination}=NAME`);
    expect(clustersOf(imported(input, { cluster: ["ci", `${destination}=far`] }))).toEqual({
      a: "ci",
      b: "far",
    });
  });

  it("hold for the sets in a folder that an Application syncs", () => {
    const files = [
      file(app("a", {}), application("far", { path: "clusters/far" }, { name: "far" })),
      fileAt("repo/clusters/far/set.yaml", live("x")),
    ];
    expect(clustersOf(imported(files))).toEqual({ a: "ci", linux: "far" });
  });

  it("must be in the input", () => {
    expect(refusal(file(values({})), { cluster: ["west=a"] })).toContain(
      "west is no set, destination or file",
    );
  });
});
