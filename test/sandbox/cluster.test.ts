import { readFileSync } from "node:fs";
import TinyQueue from "tinyqueue";
import { describe, expect, it, vi } from "vitest";
import { BUSY_LABEL, POOL_LABEL } from "../../lib/core/model/names.ts";
import { MINUTE, SECOND } from "../../lib/core/util/time.ts";
import { SandboxCluster } from "../../lib/sandbox/cluster/cluster.ts";

const START = Date.UTC(2027, 0, 2, 7);
const PODS = "/namespaces/runners/pods";
const SECRETS = "/namespaces/runners/secrets";
const CONFIG_MAPS = "/namespaces/runners/configmaps";
const everyPod = () => true;
const fixture = (name) => readFileSync(new URL(`../fixtures/pods/${name}`, import.meta.url), "utf8");

function podBody(name, spec = {}, metadata = {}) {
  const env = [{ name: "ACTIONS_RUNNER_INPUT_JITCONFIG", valueFrom: { secretKeyRef: { name, key: "jit" } } }];
  const containers = [{ name: "runner", image: "runner:1", env }];
  return { metadata: { name, ...metadata }, spec: { restartPolicy: "Never", containers, ...spec } };
}

function ownedBy({ kind, metadata }) {
  return { ownerReferences: [{ apiVersion: "v1", kind, name: metadata.name, uid: metadata.uid }] };
}

function setUp({ podsPerNode = 1, ignoreSignals = false, ...nodeTimes } = {}) {
  let now = START;
  let order = 0;
  let seed = 7;
  const steps = new TinyQueue([], (a, b) => a.at - b.at || a.order - b.order);
  const after = (delay, run) => {
    const step = { at: now + delay, order: order++, run };
    steps.push(step);
    return () => {
      step.run = undefined;
    };
  };
  const wait = (duration) => {
    const until = now + duration;
    while (steps.peek()?.at <= until) {
      const step = steps.pop();
      now = step.at;
      step.run?.();
    }
    now = until;
  };
  const startRunner = ({ defect, onExit }) => ({
    state: "idle",
    defect,
    exit(exit) {
      this.state = "ended";
      after(1, () => onExit(exit));
    },
    signal() {
      if (!ignoreSignals) this.exit({ code: 143 });
    },
    kill() {
      this.state = "ended";
    },
  });
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  const events = [];
  const cluster = new SandboxCluster({
    timeline: { now: () => now, after },
    random,
    namespaces: ["runners"],
    startRunner,
    emit: (event) => events.push(event),
    podStart: 10 * SECOND,
    podsPerNode,
    ...nodeTimes,
  });
  const call = (method, path, body, token = cluster.token) => {
    const type = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const response = cluster.handle({
      method,
      url: `https://cluster.invalid/api/v1${path}`,
      headers: { authorization: `Bearer ${token}`, "content-type": type },
      body: JSON.stringify(body),
      timeout: SECOND,
    });
    return response && { status: response.status, body: JSON.parse(response.body) };
  };
  const addSecret = (name, metadata = {}) =>
    call("POST", SECRETS, { metadata: { name, ...metadata }, stringData: { jit: `jit-${name}` } });
  const launch = (name, spec, metadata) => {
    addSecret(name, ownedBy(call("POST", PODS, podBody(name, spec, metadata)).body));
    return cluster.pod(name);
  };
  const running = (name, spec, metadata) => {
    const pod = launch(name, spec, metadata);
    wait(10 * SECOND);
    return pod;
  };
  return { cluster, call, wait, launch, running, addSecret, events, steps };
}

const condition = (object, type) => object.status.conditions?.find((each) => each.type === type);
const runnerState = (pod) => pod.object.status.containerStatuses.find(({ name }) => name === "runner").state;
const warnings = (events) => events.filter((event) => event["detail-type"].includes("Warning"));

/** Drops what differs between two runs of one story: times, ids, addresses and wording. */
function shape({ metadata, status }) {
  const varying = /^(message|image|imageID|containerID|ip|hostIP|podIP)$/;
  const unshared = /^(resources|allocatedResources|volumeMounts|qosClass)$/;
  const text = JSON.stringify({ status, grace: metadata.deletionGracePeriodSeconds }, (key, value) => {
    if (unshared.test(key)) return undefined;
    return varying.test(key) || /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/.test(value) ? "*" : value;
  });
  return JSON.parse(text);
}

describe("a simulated pod goes through the states of a recorded one", () => {
  const exits = (exit) => (_, pod) => pod.process.exit(exit);
  const hit =
    (how) =>
    ({ cluster }) =>
      cluster.interrupt("r", how);

  it.each([
    ["exit-0", exits({ code: 0 })],
    ["exit-1", exits({ code: 1 })],
    ["oom", exits({ code: 137, outOfMemory: true })],
    ["deleted-by-hand", ({ call }) => call("DELETE", `${PODS}/r`)],
    ["force-deleted", hit("delete")],
    ["drain-exit-143", hit("drain")],
    ["power-off-then-node-deleted", hit("power-off")],
    ["node-memory-pressure", hit("node-pressure")],
    ["own-storage-limit-exit-143", hit("own-storage-limit")],
    ["image-pull-fails", "bad-image"],
    ["unschedulable-cpu", "unschedulable"],
  ])("%s", (trace, cause) => {
    const world = setUp();
    const seen = [];
    world.cluster.onChange(({ pod }) => pod && seen.push(shape(pod.object)));
    if (typeof cause === "string") world.cluster.breakPods(everyPod, cause);
    const pod = world.running("r", { terminationGracePeriodSeconds: 10 });
    if (typeof cause !== "string") cause(world, pod);
    world.wait(trace.startsWith("power-off") ? 3 * MINUTE : MINUTE);

    const lines = fixture(`${trace}.jsonl`).trim().split("\n");
    expect(seen).toEqual(lines.map((line) => shape(JSON.parse(line).pod)));
  });
});

describe("the API server", () => {
  const refusals = JSON.parse(fixture("refusals.json"));
  const container = (fields) => ({ containers: [{ name: "runner", image: "runner:1", ...fields }] });

  it.each([
    ["quota-exceeded", { how: "quota" }],
    ["quota-needs-limits", { how: "quota-needs-limits" }],
    ["pod-security", { how: "refused" }],
    ["service-account-missing", { how: "service-account-missing", spec: { serviceAccountName: "none" } }],
    ["priority-class-missing", { how: "priority-class-missing" }],
    ["rbac-denied", { how: "rbac-denied" }],
    ["admission-webhook-down", { how: "admission-webhook-down" }],
    ["invalid-spec", { spec: container({ volumeMounts: [{ name: "none", mountPath: "/x" }] }) }],
    ["bad-quantity", { spec: container({ resources: { limits: { cpu: "lots" } } }) }],
    ["unknown-field-strict", { spec: { nodeSelectors: {} } }],
    ["token-rejected", { token: "wrong" }],
    ["already-exists", { taken: true }],
  ])("refuses as the real one does: %s", (name, { how, spec, token, taken }) => {
    const { cluster, call, launch } = setUp();
    if (how) cluster.breakPods(everyPod, how);
    if (taken) launch("r");
    const { httpStatus: status, body } = refusals[name];
    expect(call("POST", PODS, podBody("r", spec), token)).toEqual({ status, body });
    expect(cluster.pods).toHaveLength(taken ? 1 : 0);
  });

  it.each([
    [{ name: "a".repeat(253), labels: { "a.io/b": "c".repeat(63) } }, 201],
    [{ name: "a".repeat(254) }, 422],
    [{ name: "Upper" }, 422],
    [{ labels: { repository: "acme/app" } }, 422],
    [{ labels: { a: "c".repeat(64) } }, 422],
    [{ annotations: { a: "c".repeat(256 * 1024) } }, 422],
  ])("holds metadata to its limits (%#)", (metadata, status) => {
    expect(setUp().call("POST", PODS, podBody("r", {}, metadata)).status).toBe(status);
  });

  it("refuses a malformed affinity before the scheduler sees it", () => {
    const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: "yes" } };
    const { status, body } = setUp().call("POST", PODS, podBody("r", { affinity }));
    expect([status, body.message]).toEqual([400, expect.stringContaining("spec.affinity.podAntiAffinity")]);
  });

  it("pages over one snapshot, until its token is five minutes old", () => {
    const { call, launch, wait } = setUp();
    for (const name of ["c", "a", "b"]) launch(name, {}, { labels: { pool: "x" } });
    launch("other", {}, { labels: { pool: "y" } });
    const list = (query) => call("GET", `${PODS}?labelSelector=pool%3Dx&limit=2${query}`);
    const names = ({ body }) => body.items.map((item) => item.metadata.name);
    const first = list("");
    call("DELETE", `${PODS}/c`);
    const next = `&continue=${first.body.metadata.continue}`;
    expect([names(first), names(list(next)), names(list(""))]).toEqual([["a", "b"], ["c"], ["a", "b"]]);
    wait(5 * MINUTE);
    expect(list(next)).toMatchObject({ status: 410, body: { reason: "Expired" } });
  });

  it("deletes only the pod that the preconditions name, and counts a busy one once", () => {
    const { cluster, call, running } = setUp({ ignoreSignals: true });
    const pod = running("r");
    pod.process.state = "busy";
    const remove = (preconditions) => call("DELETE", `${PODS}/r`, { preconditions }).status;
    expect([remove({ uid: "other" }), remove({ resourceVersion: "1" })]).toEqual([409, 409]);
    expect(cluster.counters.killedBusy).toBe(0);
    expect([remove({ uid: pod.object.metadata.uid }), remove()]).toEqual([200, 200]);
    expect(cluster.counters.killedBusy).toBe(1);
  });

  it("stores nothing and counts no write in a dry run, yet tells of a taken name", () => {
    const { cluster, call, addSecret } = setUp();
    const dryRun = () => call("POST", `${SECRETS}?dryRun=All`, { metadata: { name: "s" } }).status;
    expect([dryRun(), cluster.secrets.length, cluster.counters.writes]).toEqual([201, 0, 0]);
    addSecret("s");
    expect([dryRun(), cluster.counters.writes]).toEqual([409, 1]);
  });

  it("collects pods with their ConfigMap, Secrets with their pod, and what never had its owner", () => {
    const { cluster, call, running, addSecret, wait } = setUp();
    const anchor = call("POST", CONFIG_MAPS, { metadata: { name: "anchor" } }).body;
    addSecret("stray", ownedBy({ kind: "Pod", metadata: { name: "r", uid: "never" } }));
    running("r", {}, ownedBy(anchor));
    expect(cluster.secrets.map(({ object }) => object.metadata.name)).toEqual(["r"]);
    call("DELETE", `${CONFIG_MAPS}/anchor`);
    wait(5 * SECOND);
    expect([cluster.pods, cluster.secrets, cluster.configMaps]).toEqual([[], [], []]);
  });

  it("answers nothing in an outage while pods go on, and refuses a token once it is rotated", () => {
    const { cluster, call, launch, wait } = setUp();
    const pod = launch("r");
    const { token } = cluster;
    const end = cluster.outage();
    expect(call("DELETE", `${PODS}/r`)).toBeUndefined();
    wait(10 * SECOND);
    end();
    cluster.rotateToken();
    expect(pod.object.status.phase).toBe("Running");
    expect([call("GET", PODS, undefined, token).status, call("GET", PODS).status]).toEqual([401, 200]);
  });

  it("counts writes to foreign pods, which breakages spare", () => {
    const { cluster, call, wait } = setUp();
    cluster.breakPods(everyPod, "crash");
    const [pod] = cluster.addForeignPods({ count: 1, namespace: "runners", labels: { a: "b" } });
    wait(MINUTE);
    expect([pod.object.status.phase, pod.process, cluster.secrets[0].foreign]).toEqual([
      "Running",
      undefined,
      true,
    ]);
    call("DELETE", `${PODS}/${pod.name}`);
    expect(cluster.counters.foreignWrites).toBe(1);
  });
});

describe("the kubelet", () => {
  it("starts the runner with its JIT config, podStart after the pod's creation", () => {
    const { launch, wait } = setUp();
    const pod = launch("r");
    wait(10 * SECOND - 1);
    expect(pod.process).toBeUndefined();
    wait(1);
    expect(pod.jitConfig).toBe("jit-r");
  });

  it("finds a late Secret after 12 to 14 seconds, or within one if the pod is annotated", () => {
    const { cluster, call, addSecret, wait } = setUp();
    for (const name of ["left", "touched"]) call("POST", PODS, podBody(name));
    const [left, touched] = cluster.pods;
    wait(10 * SECOND);
    expect(runnerState(left).waiting.reason).toBe("CreateContainerConfigError");
    for (const name of ["left", "touched"]) addSecret(name);
    call("PATCH", `${PODS}/touched`, { metadata: { annotations: { touched: "1" } } });
    wait(SECOND);
    expect(touched.process).toBeDefined();
    wait(11 * SECOND - 1);
    expect(left.process).toBeUndefined();
    wait(2 * SECOND);
    expect(left.process).toBeDefined();
  });

  it("kills a runner that outlasts its grace", () => {
    const { call, running, wait } = setUp({ ignoreSignals: true });
    const pod = running("r");
    call("DELETE", `${PODS}/r`);
    wait(29 * SECOND);
    expect(pod.process.state).toBe("idle");
    wait(5 * SECOND);
    expect([pod.gone, runnerState(pod).terminated.exitCode]).toEqual([true, 137]);
  });

  it.each([
    ["crash", { phase: "Failed" }],
    ["exit-0", { phase: "Succeeded" }],
    ["kubelet-refuses", { phase: "Failed", reason: "OutOfpods" }],
  ])("starts no process under %s", (how, status) => {
    const { cluster, running, wait } = setUp();
    cluster.breakPods((pod) => pod.metadata.name === "r", how);
    const [pod, spared] = [running("r"), running("spared")];
    wait(SECOND);
    expect(pod).toMatchObject({ process: undefined, object: { status } });
    expect(spared.process).toBeDefined();
  });

  it.each(["hang", "outdated"])("hands the defect %s to the process", (how) => {
    const { cluster, running } = setUp();
    cluster.breakPods(everyPod, how);
    expect(running("r").process.defect).toBe(how);
  });

  it.each(["unschedulable", "throttled-registry", "bad-node"])("starts a waiting pod when %s ends", (how) => {
    const { cluster, launch, wait } = setUp();
    const end = cluster.breakPods(everyPod, how);
    const pod = launch("r");
    wait(20 * MINUTE);
    expect(pod.object.status.phase).toBe("Pending");
    end();
    wait(11 * SECOND);
    expect(pod.object.status.phase).toBe("Running");
  });

  it("leaves a stuck pod terminating until it is deleted with no grace", () => {
    const { cluster, call, running, wait } = setUp();
    cluster.breakPods(everyPod, "stuck-terminating");
    const pod = running("r");
    call("DELETE", `${PODS}/r`);
    wait(10 * MINUTE);
    call("DELETE", `${PODS}/r`);
    expect(pod.gone).toBe(false);
    call("DELETE", `${PODS}/r?gracePeriodSeconds=0`);
    expect(pod.gone).toBe(true);
  });
});

describe("nodes", () => {
  it("warns of a spot reclaim, drains every pod at 110 s and is gone at 120 s", () => {
    const { cluster, call, running, wait, events } = setUp({ podsPerNode: 2 });
    const pods = [running("a"), running("b")];
    const { name, instanceId } = pods[0].node;
    cluster.interrupt("a", "spot");
    expect(warnings(events)).toMatchObject([{ source: "aws.ec2", detail: { "instance-id": instanceId } }]);
    wait(110 * SECOND - 1);
    expect(call("GET", `/nodes/${name}`).body.spec).toEqual({
      providerID: `aws:///us-east-1b/${instanceId}`,
    });
    wait(1);
    for (const pod of pods) expect(condition(pod.object, "DisruptionTarget").status).toBe("True");
    wait(10 * SECOND);
    expect([call("GET", `/nodes/${name}`).status, events.at(-1).detail.state]).toEqual([404, "terminated"]);
  });

  it("delivers a late warning 30 s after the exit, dated before it", () => {
    const { cluster, running, wait, events } = setUp();
    const pod = running("r");
    cluster.interrupt("r", "spot-late");
    wait(30 * SECOND - 1);
    expect(warnings(events)).toEqual([]);
    wait(1);
    const { exitCode, finishedAt } = runnerState(pod).terminated;
    expect(exitCode).toBe(1);
    expect(Date.parse(warnings(events)[0].time)).toBeLessThan(Date.parse(finishedAt));
  });

  it("runs pods on through a blip, and acts on a deletion only afterwards", () => {
    const { cluster, call, running, wait } = setUp({ podsPerNode: 3 });
    const tolerations = [{ operator: "Exists", tolerationSeconds: 10 }];
    const [kept, deleted, evicted] = [
      running("kept"),
      running("deleted"),
      running("evicted", { tolerations }),
    ];
    cluster.interrupt("kept", "blip");
    call("DELETE", `${PODS}/deleted`);
    wait(2 * MINUTE - 1);
    expect([condition(kept.object, "Ready").status, deleted.process.state]).toEqual(["False", "idle"]);
    expect(condition(evicted.object, "DisruptionTarget").reason).toBe("DeletionByTaintManager");
    wait(5 * SECOND);
    expect([condition(kept.object, "Ready").status, deleted.gone, evicted.gone]).toEqual([
      "True",
      true,
      true,
    ]);
    wait(10 * MINUTE);
    expect([kept.process.state, kept.object.metadata.deletionTimestamp]).toEqual(["idle", undefined]);
  });

  it("keeps a bad node, which attracts every pod that does not avoid it", () => {
    const { cluster, call, running, wait } = setUp();
    cluster.breakPods(everyPod, "bad-node");
    const { node } = running("first");
    call("DELETE", `${PODS}/first`);
    wait(10 * MINUTE);
    const nodeSelectorTerms = [
      { matchFields: [{ key: "metadata.name", operator: "NotIn", values: [node.name] }] },
    ];
    const affinity = {
      nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
    };
    expect(running("wary", { affinity }).process).toBeDefined();
    expect(running("unwary")).toMatchObject({ process: undefined, node: { name: node.name } });
  });

  it("keeps apart pods that repel each other", () => {
    const { running } = setUp({ podsPerNode: 5 });
    const labels = { pool: "x" };
    const terms = [{ topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels: labels } }];
    const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } };
    const [a, b, c] = [running("a", { affinity }, { labels }), running("b", {}, { labels }), running("c")];
    expect([a.node === b.node, a.node === c.node]).toEqual([false, true]);
  });

  it("puts no new pod on a one-pod node that has been hit", () => {
    const { cluster, running } = setUp();
    const { node } = running("a");
    cluster.interrupt("a", "delete");
    expect(running("b").node).not.toBe(node);
  });

  it("leaves nothing behind, not even a timer, after 2,000 pods at once", () => {
    const { cluster, call, launch, wait, steps } = setUp();
    const pods = Array.from({ length: 2000 }, (_, index) => launch(`r-${index}`));
    wait(MINUTE);
    expect(cluster.nodes).toHaveLength(2000);
    const hows = ["spot", "spot-late", "drain", "power-off", "delete", "rebalance", "node-pressure", "blip"];
    for (const [index, { name }] of pods.entries()) cluster.interrupt(name, hows[index % hows.length]);
    wait(SECOND);
    for (const { name } of pods) call("DELETE", `${PODS}/${name}`);
    wait(10 * MINUTE);
    expect([cluster.pods, cluster.secrets, cluster.nodes, steps.length]).toEqual([[], [], [], 0]);
    expect(pods.filter((pod) => pod.process.state !== "ended")).toEqual([]);
  });
});

describe("a node's start and end", () => {
  const inPool = (pool) => ({ labels: { [POOL_LABEL]: pool } });

  it("keeps pods unschedulable for nodeStart, on as few nodes as will hold them, and then takes podStart", () => {
    const { cluster, launch, wait } = setUp({ podsPerNode: 2, nodeStart: MINUTE });
    const first = launch("first");
    wait(30 * SECOND);
    const later = [launch("b"), launch("c")];
    wait(30 * SECOND);
    expect(condition(first.object, "PodScheduled")).toMatchObject({
      status: "False",
      reason: "Unschedulable",
    });
    expect([cluster.nodes.length, cluster.launchedNodes.length]).toEqual([0, 2]);
    wait(10 * SECOND);
    expect(first.process).toBeUndefined();
    wait(SECOND);
    expect(first.process).toBeDefined();
    expect(later.filter(({ node, process }) => node === first.node && process)).toHaveLength(1);
    wait(30 * SECOND);
    expect(later.filter(({ process }) => process)).toHaveLength(2);
  });

  it("shares no node between pools, ready or launching, and puts a job pod with its runner's pool", () => {
    const { cluster, launch, wait } = setUp({ podsPerNode: 4, nodeStart: MINUTE });
    const pods = [launch("a", {}, inPool("x")), launch("b", {}, inPool("y"))];
    wait(2 * MINUTE);
    pods.push(launch("c", {}, inPool("z")), cluster.hooks.start(pods[1]));
    wait(2 * MINUTE);
    expect(pods.map(({ node }) => node.pool)).toEqual(["x", "y", "z", "y"]);
    expect(cluster.nodes).toHaveLength(3);
  });

  it("gives a deleted pod's place on a launching node to the next", () => {
    const { cluster, call, launch, wait } = setUp({ nodeStart: MINUTE });
    launch("a");
    wait(50 * SECOND);
    call("DELETE", `${PODS}/a`);
    const pod = launch("b");
    wait(11 * SECOND);
    expect(cluster.launchedNodes).toEqual([pod.node]);
  });

  it("gives a waiting pod the room that another leaves, and lets the unused node go", () => {
    const { cluster, launch, wait } = setUp({ nodeStart: MINUTE, nodeKeep: MINUTE });
    const first = launch("a");
    wait(2 * MINUTE);
    const second = launch("b");
    wait(SECOND);
    first.process.exit({ code: 0 });
    wait(3 * SECOND);
    expect(second.node).toBe(first.node);
    wait(5 * MINUTE);
    const unused = cluster.launchedNodes[1];
    expect([unused.removedAt - unused.launchedAt, unused.gone]).toEqual([2 * MINUTE, true]);
  });

  it.each([
    [5 * MINUTE, 5 * MINUTE - SECOND, true],
    [5 * MINUTE, 5 * MINUTE, false],
    [0, 0, false],
  ])("with a nodeKeep of %i ms, a node empty for %i ms is used again: %s", (nodeKeep, emptyFor, reused) => {
    const { call, running, wait } = setUp({ nodeKeep });
    const { node } = running("a");
    call("DELETE", `${PODS}/a?gracePeriodSeconds=0`);
    wait(emptyFor);
    expect(running("b").node === node).toBe(reused);
    wait(10 * MINUTE);
    expect(node.gone).toBe(!reused);
  });
});

describe("evictions", () => {
  const MARKED = { annotations: { "karpenter.sh/do-not-disrupt": "true" } };
  const BUSY = { labels: { [BUSY_LABEL]: "" } };
  const evicted = (...pods) =>
    pods.map(({ object }) => condition(object, "DisruptionTarget")?.reason === "EvictionByEvictionAPI");

  function threeOnOneNode() {
    const world = setUp({ podsPerNode: 4, nodeKeep: 30 * MINUTE });
    const pods = [
      world.running("spare"),
      world.running("marked", {}, MARKED),
      world.running("busy", {}, BUSY),
    ];
    const { node } = pods[0];
    const spec = () => world.call("GET", `/nodes/${node.name}`).body.spec;
    return { ...world, pods, node, spec };
  }

  it("by Karpenter begin a second after the warning, and pass over marked and budgeted pods", () => {
    const { cluster, wait, events, pods, node, spec } = threeOnOneNode();
    cluster.interrupt("spare", "spot-karpenter");
    wait(SECOND - 1);
    expect([warnings(events).length, spec().taints, node.warnedAt]).toEqual([
      1,
      undefined,
      START + 30 * SECOND,
    ]);
    wait(1);
    expect(spec().taints).toEqual([{ key: "karpenter.sh/disrupted", effect: "NoSchedule" }]);
    wait(118 * SECOND);
    expect(evicted(...pods)).toEqual([true, false, false]);
  });

  it("by Karpenter follow once a pod loses its marks, and the emptied node goes early", () => {
    const { cluster, call, wait, pods, node } = threeOnOneNode();
    cluster.interrupt("spare", "spot-karpenter");
    wait(10 * SECOND);
    call("PATCH", `${PODS}/marked`, { metadata: { annotations: { "karpenter.sh/do-not-disrupt": null } } });
    call("PATCH", `${PODS}/busy`, { metadata: { labels: { [BUSY_LABEL]: null } } });
    wait(SECOND);
    expect(evicted(...pods)).toEqual([true, true, true]);
    wait(70 * SECOND);
    expect(node.gone).toBe(true);
    expect(node.removedAt - node.warnedAt).toBeLessThan(20 * SECOND);
  });

  it.each(["spot-karpenter", "spot-undrained"])(
    "never reach a busy pod under %s, which dies unsignalled at 120 s",
    (how) => {
      const { cluster, wait, pods, node, spec } = threeOnOneNode();
      const [spare, , busy] = pods;
      Object.assign(busy.process, { state: "busy", signal: vi.fn() });
      cluster.interrupt("busy", how);
      wait(120 * SECOND - 1);
      expect([spec().taints !== undefined, spare.gone]).toEqual([
        how === "spot-karpenter",
        how === "spot-karpenter",
      ]);
      expect(busy.process.state).toBe("busy");
      wait(1);
      expect([busy.process.state, node.gone, cluster.counters.lostJobs]).toEqual(["ended", true, 1]);
      expect(busy.process.signal).not.toHaveBeenCalled();
    },
  );

  it("by an upgrade ignore marks, and ask again every 5 s for a pod that the budget holds", () => {
    const { cluster, call, wait, pods, node, spec } = threeOnOneNode();
    cluster.interrupt("spare", "upgrade");
    expect([spec().unschedulable, ...evicted(...pods)]).toEqual([true, true, true, false]);
    wait(20 * MINUTE + SECOND);
    call("PATCH", `${PODS}/busy`, { metadata: { labels: { [BUSY_LABEL]: null } } });
    wait(4 * SECOND - 1);
    expect(evicted(pods[2])).toEqual([false]);
    wait(1);
    expect(evicted(pods[2])).toEqual([true]);
    wait(2 * MINUTE);
    expect([node.gone, node.warnedAt]).toEqual([true, undefined]);
  });

  it("are never refused for a pod that is pending or not ready", () => {
    const { cluster, launch, running, wait } = setUp();
    const unready = running("unready", {}, BUSY);
    cluster.interrupt("unready", "not-ready");
    const pending = launch("pending", {}, BUSY);
    wait(SECOND);
    for (const name of ["unready", "pending"]) cluster.interrupt(name, "upgrade");
    expect(evicted(unready, pending)).toEqual([true, true]);
  });

  it.each([
    ["consolidate", 0],
    ["drain", 1],
    ["spot", 1],
    ["delete", 1],
    ["node-pressure", 1],
    ["own-storage-limit", 0],
  ])("and the like, by %s, lose %i job of a budgeted pod", (how, lost) => {
    const { cluster, running, wait } = setUp();
    const pod = running("r", {}, BUSY);
    pod.process.state = "busy";
    cluster.interrupt("r", how);
    wait(115 * SECOND);
    expect([cluster.counters.lostJobs, pod.process.state]).toEqual([
      lost,
      how === "consolidate" ? "busy" : "ended",
    ]);
  });

  it("do not take the blame for a busy pod that a client deleted", () => {
    const { cluster, call, running, wait } = setUp({ ignoreSignals: true });
    running("r").process.state = "busy";
    call("DELETE", `${PODS}/r`);
    cluster.interrupt("r", "terminate");
    wait(MINUTE);
    expect(cluster.counters).toMatchObject({ killedBusy: 1, lostJobs: 0 });
  });
});
