import { describe, expect, it } from "vitest";
import { file, imported, refusal, runnerOf } from "./importing.ts";

const deployment = (spec = {}, namespace = "ci") => ({
  kind: "RunnerDeployment",
  metadata: { name: "old", namespace },
  spec: { replicas: 3, template: { spec: { organization: "acme", ...spec } } },
});
const autoscaler = (spec, namespace = "ci") => ({
  kind: "HorizontalRunnerAutoscaler",
  metadata: { namespace },
  spec: { scaleTargetRef: { name: "old" }, minReplicas: 1, maxReplicas: 4, ...spec },
});
const override = (more) =>
  imported(
    file(
      deployment(),
      autoscaler({
        scheduledOverrides: [
          {
            startTime: "2021-05-01T00:00:00+09:00",
            endTime: "2021-05-03T00:00:00+09:00",
            minReplicas: 0,
            ...more,
          },
        ],
      }),
    ),
  );

describe("a RunnerDeployment", () => {
  it("keeps its fixed size when the autoscaler is another namespace's", () => {
    expect(imported(file(deployment(), autoscaler({}, "other"))).pool).toMatchObject({
      minRunners: 3,
      maxRunners: 3,
    });
  });

  it("gets dind for its default Docker sidecar, unless that is off", () => {
    expect(imported(file(deployment({ dockerMTU: 1400 }))).pool).toMatchObject({
      containerMode: "dind",
      dind: { args: ["--mtu=1400"] },
    });
    expect(imported(file(deployment({ dockerEnabled: false }))).pool.containerMode).toBeUndefined();
  });

  it("takes its architecture from its nodes and its host from --url", () => {
    const { pools } = imported(file(deployment({ nodeSelector: { "kubernetes.io/arch": "arm64" } })), {
      url: "https://git.example.com",
    });
    expect(pools.old).toMatchObject({
      labels: ["self-hosted", "linux", "arm64"],
      github: { url: "https://git.example.com/acme" },
    });
  });

  it.each([
    [{ nodeSelector: { "example.com/processor": "aarch64" } }, "arm64"],
    [{ nodeSelector: { "node.kubernetes.io/instance-type": "m7gd.large" } }, "arm64"],
    [{ nodeSelector: { "node.kubernetes.io/instance-type": "g5.xlarge" } }, "x64"],
    [{ labels: ["builds-for-arm", "X64"] }, "X64"],
    [{ labels: ["ram4g"] }, "x64"],
  ])("with %j runs on %s", (spec, label) => {
    const { labels } = imported(file(deployment(spec))).pool;
    expect(labels.filter((each) => /^(arm|x)64$/i.test(each))).toEqual([label]);
  });

  it("goes by its nodes where a label names what it builds for", () => {
    const nodeSelector = { "kubernetes.io/os": "linux", "kubernetes.io/arch": "arm64" };
    const { labels } = imported(file(deployment({ labels: ["windows", "amd64"], nodeSelector }))).pool;
    expect(labels).toEqual(["windows", "amd64", "self-hosted", "linux", "arm64"]);
  });

  it("asks for its architecture when there is only a hint of Arm", () => {
    const input = file(deployment({ tolerations: [{ key: "arm-nodes", operator: "Exists" }] }));
    const [, flag] = /--set '(.*?)'/.exec(refusal(input));
    expect(imported(input, { set: [flag] }).pool.labels).toEqual(["arm64", "self-hosted", "linux"]);
  });

  it("splits a label at its commas", () => {
    const { labels } = imported(file(deployment({ labels: ["a, b", "b,Linux"] }))).pool;
    expect(labels).toEqual(["a", "b", "Linux", "self-hosted", "x64"]);
  });

  it("on Windows gets no Docker, and is asked for its command", () => {
    const input = file(
      deployment({ image: "acme/win", dockerdWithinRunnerContainer: true, labels: ["Windows"] }),
    );
    const set = [...refusal(input).matchAll(/--set '(.*?)'/g)].map(([, flag]) => flag);
    const { pool } = imported(input, { set });
    expect(runnerOf(pool)).toEqual({
      name: "runner",
      image: "acme/win",
      command: ["cmd", "/c", "C:/actions-runner/run.cmd"],
    });
    expect([pool.containerMode, pool.labels]).toEqual([undefined, ["Windows", "self-hosted", "x64"]]);
  });

  it("moves every container's mounts with the work directory, and gives Docker its own", () => {
    const at = (name, mountPath) => ({ name, mountPath });
    const { pool, notes } = imported(
      file(
        deployment({
          workDir: "/build",
          volumeMounts: [at("work", "/build/"), at("cache", "/build/_tool"), at("cache", "/runner/bin")],
          dockerVolumeMounts: [at("cache", "/build/_tool"), at("cache", "/var/lib/docker")],
          dockerEnv: [{ name: "A", value: "b" }],
          volumes: [{ name: "cache", emptyDir: {} }],
        }),
      ),
    );
    const paths = ({ volumeMounts }) => volumeMounts.map(({ mountPath }) => mountPath);
    expect(paths(runnerOf(pool))).toEqual(["/home/runner/_work", "/home/runner/_work/_tool", "/runner/bin"]);
    expect(paths(pool.dind)).toEqual(["/home/runner/_work/_tool", "/var/lib/docker"]);
    expect(pool.dind.env).toEqual([{ name: "A", value: "b" }]);
    expect(pool.template.spec.volumes.map(({ name }) => name)).toEqual(["cache", "work"]);
    expect(notes).toMatch(/warning: runner's mount of cache stays at \/runner\/bin/);
  });

  it("scales on utilisation as it did on the busy percentage", () => {
    const metrics = [
      {
        type: "PercentageRunnersBusy",
        scaleUpThreshold: "0.6",
        scaleDownThreshold: "0.1",
        scaleUpFactor: "1.5",
      },
    ];
    const { pool, notes } = imported(
      file(autoscaler({ metrics, scaleDownDelaySecondsAfterScaleOut: 300 }), deployment()),
    );
    expect(pool.utilisation).toEqual({
      scaleUpThreshold: 0.6,
      scaleDownThreshold: 0.1,
      scaleUpFactor: 1.5,
      scaleDownDelay: "300s",
    });
    expect(notes).toMatch(/minReplicas was a floor/);
  });

  it("turns a weekend in Tokyo into a schedule in UTC", () => {
    expect(override({ recurrenceRule: { frequency: "Weekly" } }).pool.schedules).toEqual([
      { start: "0 15 * * 5", end: "0 15 * * 0", minRunners: 0 },
    ]);
  });

  it.each([
    {},
    { frequency: "Daily" },
    { frequency: "Monthly" },
    { frequency: "Weekly", untilTime: "2022-01-01T00:00:00Z" },
  ])("reports an override that cron cannot say: %j", (recurrenceRule) => {
    const { pool, notes } = override({ recurrenceRule });
    expect(pool.schedules).toBeUndefined();
    expect(notes).toContain("scheduledOverrides[0]: left out");
  });
});
