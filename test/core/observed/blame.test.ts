import { describe, expect, it } from "vitest";
import { classifyPod } from "../../../lib/core/lifecycle/classify.ts";
import { lastLinesOf } from "../../../lib/core/observed/last-lines.ts";
import { stallIn, withEvents } from "../../../lib/core/observed/pod-events.ts";
import { podFacts } from "../../../lib/core/observed/pod-facts.ts";

const RUNNING = { running: { startedAt: "2027-03-01T10:00:00Z" } };
const waiting = (reason, message = "") => ({ waiting: { reason, message } });
const exited = (exitCode, reason = "Error", message = undefined) => ({
  terminated: { exitCode, reason, message },
});

function factsOf(state, init = undefined, restartPolicy = undefined) {
  const spec = {
    nodeName: "node-1",
    containers: [{ name: "runner" }],
    initContainers: init && [{ name: "helper", restartPolicy }],
  };
  const status = {
    phase: "Pending",
    containerStatuses: [{ name: "runner", state }],
    initContainerStatuses: init && [{ name: "helper", ...init }],
  };
  return podFacts({ metadata: { name: "pod" }, spec, status }, 1000);
}
const judge = (...args) => classifyPod(factsOf(...args));

describe("a container that the runtime did not start", () => {
  it.each([
    ["failed to create shim task: context canceled", "interrupted", "runtime-failed"],
    ["failed to create shim task: ttrpc: closed", "interrupted", "runtime-failed"],
    ["nvidia-container-cli: initialization error: nvml error", "interrupted", "runtime-failed"],
    ['failed to create shim task: exec: "timed out": executable file not found', "fault", "start-error"],
    ["container init was OOM-killed (memory limit too low?)", "fault", "start-error"],
  ])("%s", (message, verdict, cause) => {
    const state = exited(128, "StartError", message);
    const detail = expect.stringContaining(message);
    expect(judge(state)).toEqual({ verdict, cause, detail });
    expect(judge(waiting("PodInitializing"), { state })).toMatchObject({ verdict, detail });
  });

  it.each([
    ['failed to reserve container name "a": name "a" is reserved for "b"', "waiting", "runtime-failed"],
    ["context deadline exceeded", "waiting", "runtime-failed"],
    ["failed to generate spec: no command specified", "fault", "bad-config"],
  ])("or create: %s", (message, verdict, cause) => {
    expect(judge(waiting("CreateContainerError", message))).toMatchObject({ verdict, cause });
  });
});

describe("a failed pull", () => {
  it.each([
    ["dial tcp 192.0.2.1:443: connect: connection refused", "waiting"],
    ["dial tcp 192.0.2.1:443: connect: no route to host", "waiting"],
    ["dial tcp: lookup registry.example on 192.0.2.53:53: server misbehaving", "waiting"],
    ["dial tcp: lookup regsitry.example: no such host", "fault"],
    ["authorization failed: no basic auth credentials", "fault"],
  ])("is judged by its reason, which is kept however long the name: %s", (reason, verdict) => {
    const image = `registry.example/${"team/".repeat(40)}runner:1`;
    const message = `failed to pull "${image}": failed to resolve "${image}": ${reason}`;
    const judged = judge(waiting("ErrImagePull", message));
    expect(judged.verdict).toBe(verdict);
    expect(judged.detail).toMatch(/^runner: failed to pull "registry\.example.*….*/);
    expect([judged.detail.length, judged.detail.slice(-reason.length)]).toEqual([400, reason]);
  });
});

describe("a native sidecar beside a running runner", () => {
  it.each([
    ["backs off", { state: waiting("CrashLoopBackOff"), lastState: exited(2), restartCount: 3 }, "fault"],
    ["has died again", { state: exited(137, "OOMKilled"), restartCount: 1 }, "fault"],
    ["has died once", { state: exited(1), restartCount: 0 }, "running"],
    ["runs again", { state: RUNNING, lastState: exited(1), restartCount: 1 }, "running"],
    ["keeps finishing", { state: waiting("CrashLoopBackOff"), lastState: exited(0, "Completed") }, "running"],
  ])("%s", (_what, status, verdict) => {
    const judged = judge(RUNNING, status, "Always");
    expect([judged.verdict, judged.detail?.split(":")[0]]).toEqual([
      verdict,
      verdict === "fault" ? "helper keeps exiting" : undefined,
    ]);
  });
});

it.each([
  ["a plain one that runs", { state: RUNNING }, undefined, "helper"],
  ["a sidecar that fails its startup probe", { state: RUNNING, started: false }, "Always", "helper"],
  ["not a sidecar that is up", { state: RUNNING, started: true }, "Always", undefined],
])("the init container that holds the runner back is %s", (_what, status, restartPolicy, name) => {
  expect(factsOf(waiting("PodInitializing"), status, restartPolicy).initializing).toBe(name);
});

describe("a stalled pod's Events", () => {
  const event = (type, reason, message, second) => ({
    metadata: { name: reason },
    ...{ type, reason, message },
    lastTimestamp: `2027-03-01T10:00:0${second}Z`,
  });
  const causeOf = (...events) => stallIn(withEvents(undefined, events, 0))?.cause;

  it.each([
    ["FailedMount", 'configmap "hooks" not found', "bad-config"],
    ["FailedMount", "references non-existent secret key: ca", "bad-config"],
    ["FailedMount", 'configmap "kube-root-ca.crt" not found', "volume-unavailable"],
    ["FailedMount", "driver name efs.csi.aws.com not found", "volume-unavailable"],
    ["FailedCreatePodSandBox", "failed to setup network for sandbox", "no-network"],
    ["FailedCreatePodSandBox", 'no runtime for "gvisor" is configured', "bad-config"],
    ["FailedCreatePodSandBox", "context deadline exceeded", "runtime-failed"],
    ["DNSConfigForming", "Nameserver limits were exceeded", undefined],
  ])("%s: %s", (reason, message, cause) => {
    expect(causeOf(event("Warning", reason, message, 1))).toBe(cause);
  });

  it("do not count a warning that the kubelet has got past", () => {
    const warning = event("Warning", "FailedCreatePodSandBox", "failed to setup network", 2);
    expect(causeOf(warning, event("Normal", "Pulling", "", 3))).toBeUndefined();
    expect(causeOf(warning, event("Normal", "SuccessfulAttachVolume", "", 1))).toBe("no-network");
  });
});

it("a runner's last lines keep its readable errors, once each, and no stack frame", () => {
  const line = (source, text) => `[RUNNER 2027-03-01 10:00:00Z ERR  ${source}] ${text}`;
  const error = line("Terminal", "WRITE ERROR: The proxy refused the connection");
  const frames = Array.from({ length: 30 }, (_, index) =>
    line("Runner", `   at GitHub.Step${index}(Uri url)`),
  );
  const chatter = Array.from({ length: 12 }, (_, index) => `Exiting, step ${index}`);
  const log = [
    error,
    ...frames,
    error,
    ...chatter,
    ...frames,
    "   --- End of inner exception stack trace ---",
  ];
  expect(lastLinesOf(log.join("\r\n"))).toEqual([error, ...chatter.slice(-9)]);
});
