import pLimit from "p-limit";
import { beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { anchorName, anchorObject, secretObject } from "../../../lib/clients/kubernetes/objects.ts";
import { nodeFacts } from "../../../lib/core/observed/node-facts.ts";
import { podFacts } from "../../../lib/core/observed/pod-facts.ts";
import { type Policy, realSubject, type Subject, sandboxSubject } from "./contract-subjects.ts";
import { PRIVILEGED, useRealCluster } from "./real-cluster.ts";

const OWNER = { deploymentId: "contract", pool: "linux" };
const ANCHOR = anchorName(OWNER);
const RUNNER = { name: "runner", image: "runner:1" };
const OTHER_UID = "00000000-0000-4000-8000-000000000000";

const failing = (cause: string) => ({ name: "TransientError", failure: { cause } });

describe("the sandbox cluster", () => contract(sandboxSubject));

describe("a real API server", () => {
  const real = useRealCluster(50);
  contract(() => realSubject(real));

  it("lets Rollcall ask for a pod's log, which is empty while it has no node", async () => {
    const { cluster, namespace } = await realSubject(real);
    const spec = { nodeSelector: { owner: "nobody" }, containers: [RUNNER] };
    await cluster.createPod(namespace, "quiet", {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "quiet" },
      spec,
    });
    expect(await cluster.readLog(namespace, "quiet", "runner", 10)).toBe("");
    await expect(cluster.readLog(namespace, "quiet", "other", 10)).rejects.toThrow(/other is not valid/);
  });

  it("refuses a watch of Secrets, and of the pods of every namespace", async () => {
    const { open, namespace } = await realSubject(real);
    for (const path of [`/api/v1/namespaces/${namespace}/secrets`, "/api/v1/pods"]) {
      expect.soft((await open(`${path}?watch=true`)).status, path).toBe(403);
    }
  });
});

function contract(start: () => Promise<Subject>) {
  let subject: Subject;
  let cluster: Subject["cluster"];
  let namespace: string;
  beforeEach(async () => {
    subject = await start();
    ({ cluster, namespace } = subject);
  });

  /** Unless the spec says otherwise, no node takes it. */
  function create(name: string, spec = {}, metadata = {}) {
    return cluster.createPod(namespace, name, {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name, ...metadata },
      spec: { restartPolicy: "Never", nodeSelector: { owner: "nobody" }, containers: [RUNNER], ...spec },
    });
  }
  const read = (name: string) => cluster.readPod(namespace, name);
  const untilGone = (name: string) => subject.until(`${name} to go`, async () => !(await read(name)));
  const untilFacts = (name: string, holds) =>
    subject.until(`${name} to show ${holds}`, async () => {
      const pod = await read(name);
      return holds(podFacts(pod, 0)) && pod;
    });
  const secretOf = ({ metadata: { name, uid } }, jitConfig = "") =>
    secretObject(OWNER, { name, uid }, jitConfig);
  const ensureAnchor = () => cluster.ensureAnchor(namespace, ANCHOR, anchorObject(OWNER));
  const ownedBy = (uid: string) => ({
    ownerReferences: [{ apiVersion: "v1", kind: "ConfigMap", name: ANCHOR, uid, controller: true }],
  });

  async function createRunner(name: string) {
    const valueFrom = { secretKeyRef: { name, key: "jitconfig" } };
    const containers = [{ ...RUNNER, env: [{ name: "ACTIONS_RUNNER_INPUT_JITCONFIG", valueFrom }] }];
    return (await create(name, { nodeSelector: subject.nodeSelector, containers })).pod;
  }

  async function runningPod(name: string) {
    await cluster.createSecret(namespace, secretOf(await createRunner(name), "config"), "config");
    return untilFacts(name, (facts) => facts.startedAt);
  }

  describe("creating a pod", () => {
    it("gives it as it is stored, and the same pod to a second attempt", async () => {
      expect(await read("a")).toBeUndefined();
      const { pod } = await create("a", {}, { labels: { team: "x" }, annotations: { note: "é" } });

      expect(pod).toMatchObject({
        metadata: { name: "a", uid: expect.any(String), labels: { team: "x" }, annotations: { note: "é" } },
        spec: { terminationGracePeriodSeconds: 30 },
        status: { phase: "Pending" },
      });
      expect((await create("a")).pod.metadata.uid).toBe(pod.metadata.uid);
    });

    it("takes a null, as YAML makes of an empty value, for a field that is not there", async () => {
      const containers = [{ ...RUNNER, env: [{ name: "EMPTY", value: null }], resources: null }];
      const created = await create("a", { containers, affinity: null, tolerations: null });

      expect(created).toMatchObject({ pod: { metadata: { name: "a" } } });
    });

    it("refuses a bad spec, and names what is wrong", async () => {
      const withRunner = (fields) => ({ containers: [{ ...RUNNER, ...fields }] });
      const mistakes = [
        ['unknown field "spec.nodeSelectr"', { nodeSelectr: {} }],
        ['unknown field "spec.containers[0].resorces"', withRunner({ resorces: {} })],
        ['unknown field "spec.containers[0].resources.limit"', withRunner({ resources: { limit: {} } })],
        ['unknown field "spec.containers[0].env[0].val"', withRunner({ env: [{ name: "A", val: "b" }] })],
        ["quantities must match", withRunner({ resources: { limits: { cpu: "lots" } } })],
        ["spec.containers[0].image: Required value", withRunner({ image: undefined })],
        ['name: Not found: "work"', withRunner({ volumeMounts: [{ name: "work", mountPath: "/w" }] })],
        ['Duplicate value: "runner"', { containers: [RUNNER, RUNNER] }],
        ['metadata.labels: Invalid value: "a/b"', {}, { labels: { repository: "a/b" } }],
      ] as const;

      for (const [words, spec, metadata] of mistakes) {
        expect.soft(await create("a", spec, metadata)).toEqual({ refused: expect.stringContaining(words) });
      }
      expect(await read("a")).toBeUndefined();
    });

    it.each<[Policy, object, string]>([
      ["refused", PRIVILEGED, 'violates PodSecurity "baseline:latest": privileged'],
      ["quota-needs-limits", {}, "must specify limits.memory for: runner"],
      ["service-account-missing", { serviceAccountName: "builder" }, 'serviceaccount "builder" not found'],
      ["priority-class-missing", { priorityClassName: "high" }, "no PriorityClass with name high was found"],
    ])("blames the spec under %s", async (policy, spec, words) => {
      await subject.impose(policy);

      expect(await create("a", spec)).toEqual({ refused: expect.stringContaining(words) });
    });

    it.each<[Policy, string]>([
      ["quota", "quota-full"],
      ["rbac-denied", "cluster-forbidden"],
      ["admission-webhook-down", "admission-unavailable"],
    ])("waits under %s", async (policy, cause) => {
      await subject.impose(policy);

      await expect(create("a")).rejects.toMatchObject(failing(cause));
    });

    it.each<Policy>(["refused", "quota"])("finds an earlier attempt behind %s", async (policy) => {
      const { pod } = await create("a", PRIVILEGED);
      await subject.impose(policy);

      expect((await create("a", PRIVILEGED)).pod.metadata.uid).toBe(pod.metadata.uid);
    });
  });

  describe("a pod", () => {
    it("says so when no node can take it", async () => {
      await create("a");

      const pod = await untilFacts("a", (facts) => facts.waitingReason);
      expect(podFacts(pod, 0).waitingReason).toMatchObject({ blame: "outside", cause: "unschedulable" });
    });

    it("is listed by label, past the first page, each once", async () => {
      const names = Array.from({ length: 501 }, (_, index) => `ours-${index}`);
      await pLimit(10).map(names, (name) =>
        create(name, { schedulerName: "none" }, { labels: { of: "us" } }),
      );
      await create("theirs", {}, { labels: { of: "them" } });

      const listed = await cluster.listPods(namespace, "of=us");
      expect(listed.map(({ metadata }) => metadata.name)).toEqual(names.toSorted());
      expect(await cluster.listPods(namespace, "of=nobody")).toEqual([]);
    });

    it("keeps its other annotations when it is touched, and need not exist", async () => {
      const { pod } = await create("a", {}, { annotations: { note: "kept" } });

      await cluster.touchPod(namespace, "a", 0);
      await cluster.touchPod(namespace, "missing", 0);

      const { metadata } = await read("a");
      expect(metadata.annotations).toEqual({ note: "kept", "rollcall/secret-created": expect.any(String) });
      expect(Number(metadata.resourceVersion)).toBeGreaterThan(Number(pod.metadata.resourceVersion));
    });

    it("takes a patch of its labels and annotations, in which a null removes one", async () => {
      const kept = { labels: { team: "x" }, annotations: { note: "kept" } };
      await create("a", {}, kept);
      const mark = (value) => ({ labels: { "a.io/mark": value }, annotations: { "a.io/mark": value } });

      expect((await cluster.patchPod(namespace, "a", mark("true"))).metadata).toMatchObject(mark("true"));
      await cluster.patchPod(namespace, "a", mark(null));

      const { labels, annotations } = (await read("a")).metadata;
      expect({ labels, annotations }).toEqual(kept);
      expect(await cluster.patchPod(namespace, "missing", mark("true"))).toBeUndefined();
    });

    it("is on a node that can be read, listed and traced to its instance", async () => {
      const { nodeName } = (await runningPod("a")).spec;

      const node = await cluster.readNode(nodeName);
      const { capacity: _, ...facts } = nodeFacts(node, 0);
      expect(facts).toEqual({
        instance: expect.stringMatching(/^i-[0-9a-f]{17}$/),
        offering: Array(3).fill(expect.any(String)),
        seenAt: 0,
      });
      expect((await cluster.listNodes()).map(({ metadata }) => metadata.uid)).toContain(node.metadata.uid);
      expect(await cluster.readNode("missing")).toBeUndefined();
    });
  });

  describe("deleting a pod", () => {
    const remove = (name: string, preconditions = {}, gracePeriodSeconds?: number) =>
      cluster.deletePod(namespace, name, { preconditions, gracePeriodSeconds });

    it("goes ahead only for the uid and version that were seen, and succeeds if it is gone", async () => {
      const first = (await create("a")).pod.metadata;
      const { uid, resourceVersion } = (await untilFacts("a", (facts) => facts.waitingReason)).metadata;

      expect(await remove("a", { uid: OTHER_UID })).toBe(false);
      expect(await remove("a", { uid, resourceVersion: first.resourceVersion })).toBe(false);
      expect((await read("a")).metadata.deletionTimestamp).toBeUndefined();

      expect(await remove("a", { uid, resourceVersion })).toBe(true);
      expect(await read("a")).toBeUndefined();
      expect(await remove("a", { uid })).toBe(true);
    });

    it("waits for a running one to exit", async () => {
      const { uid, resourceVersion } = (await runningPod("a")).metadata;

      expect(await remove("a", { uid, resourceVersion })).toBe(true);
      const pod = await read("a");
      expect(pod.metadata.deletionGracePeriodSeconds).toBe(30);
      expect(podFacts(pod, 0)).toMatchObject({ terminating: true, disruption: { cause: "deleted" } });

      subject.started[0].onExit({ code: 143 });
      await untilGone("a");
    });

    it("cuts that wait short when given no grace", async () => {
      const { uid } = (await runningPod("a")).metadata;
      await remove("a", { uid });

      expect(await remove("a", { uid }, 0)).toBe(true);
      expect(await read("a")).toBeUndefined();
    });

    it("does not wait for one that has finished", async () => {
      const { uid } = (await runningPod("a")).metadata;
      subject.started[0].onExit({ code: 0 });
      await subject.until("it to finish", async () => (await read("a")).status.phase === "Succeeded");

      expect(await remove("a", { uid })).toBe(true);
      expect(await read("a")).toBeUndefined();
    });
  });

  describe("a Secret", () => {
    it("is made once, is found by a dry run that makes none, and reaches the runner", async () => {
      const pod = await createRunner("a");

      expect(await cluster.hasSecret(namespace, secretOf(pod))).toBe(false);
      expect(await cluster.createSecret(namespace, secretOf(pod, "first"), "first")).toBe(true);
      expect(await cluster.createSecret(namespace, secretOf(pod, "second"), "second")).toBe(false);
      expect(await cluster.hasSecret(namespace, secretOf(pod))).toBe(true);

      expect((await subject.until("the runner", () => subject.started[0])).jitConfig).toBe("first");
    });

    it("is collected with its pod, even if the pod went first", async () => {
      const { pod } = await create("a");
      const collected = async () => !(await cluster.hasSecret(namespace, secretOf(pod)));
      await cluster.createSecret(namespace, secretOf(pod, "config"), "config");

      await cluster.deletePod(namespace, "a", { preconditions: {} });
      await subject.until("the Secret to go", collected);

      expect(await cluster.createSecret(namespace, secretOf(pod, "config"), "config")).toBe(true);
      await subject.until("the late Secret to go", collected);
    });

    it("is refused past 1 MiB", async () => {
      const { pod } = await create("a");
      const huge = "x".repeat(2 ** 20 + 1);

      await expect(cluster.createSecret(namespace, secretOf(pod, huge), huge)).rejects.toMatchObject({
        failure: { cause: "cluster-refused", detail: expect.stringContaining("data: Too long") },
      });
    });
  });

  describe("an anchor", () => {
    /** Once a pod with no living owner has gone, the collector has seen every earlier pod. */
    async function collectorsTurn() {
      await create("stray", {}, ownedBy(OTHER_UID));
      await untilGone("stray");
    }

    it("keeps its uid until it is deleted, which leaves its pods", async () => {
      await cluster.deleteAnchor(namespace, ANCHOR);
      const uid = await ensureAnchor();
      expect(await ensureAnchor()).toBe(uid);
      await create("kept", {}, ownedBy(uid));
      await collectorsTurn();

      await cluster.deleteAnchor(namespace, ANCHOR);
      await subject.until("a new anchor", async () => (await ensureAnchor()) !== uid);

      await collectorsTurn();
      expect(await read("kept")).toBeDefined();
    });
  });

  describe("a watch", () => {
    const OURS = { labels: { of: "us" } };
    /** No scheduler reports on such a pod, so it changes only when the test changes it. */
    const createQuiet = async (name: string, metadata = OURS) =>
      (await create(name, { schedulerName: "none" }, metadata)).pod.metadata;
    const pods = (version: string) =>
      `/api/v1/namespaces/${namespace}/pods?watch=true&labelSelector=of%3Dus&resourceVersion=${version}`;

    async function watch(path: string) {
      const stream = await subject.open(path);
      const heard = { status: stream.status, events: [], end: undefined };
      const reading = (async () => {
        for await (const line of stream.lines) heard.events.push(JSON.parse(line));
      })().then(
        () => Object.assign(heard, { end: "ended" }),
        () => Object.assign(heard, { end: "broke" }),
      );
      onTestFinished(async () => {
        stream.close();
        await reading;
      });
      return heard;
    }
    const told = ({ events }) => events.map(({ type, object }) => `${type} ${object.metadata.name}`);

    it("tells of each change to the selected pods since its version, in order", async () => {
      const { resourceVersion } = await createQuiet("earlier");
      await createQuiet("missed");
      const heard = await watch(pods(resourceVersion));

      await createQuiet("theirs", { labels: { of: "them" } });
      await cluster.touchPod(namespace, "earlier", 0);
      await createQuiet("later");

      await subject.until("the last change", () => told(heard).includes("ADDED later"));
      expect(told(heard)).toEqual(["ADDED missed", "MODIFIED earlier", "ADDED later"]);
      const versions = heard.events.map(({ object }) => Number(object.metadata.resourceVersion));
      expect(versions).toEqual(versions.toSorted((a, b) => a - b));
    });

    it("gives a deleted pod's last state", async () => {
      await cluster.createSecret(namespace, secretOf(await createRunner("a"), "config"), "config");
      const { uid, resourceVersion } = (await untilFacts("a", (facts) => facts.startedAt)).metadata;
      const heard = await watch(pods(resourceVersion).replace(/&labelSelector=[^&]+/, ""));

      await cluster.deletePod(namespace, "a", { preconditions: { uid } });
      subject.started[0].onExit({ code: 143 });

      await subject.until("the deletion", () => told(heard).includes("DELETED a"));
      expect(heard.events.at(-1).object).toMatchObject({
        metadata: { uid, deletionTimestamp: expect.any(String) },
        status: { containerStatuses: [{ state: { terminated: { exitCode: 143 } } }] },
      });
    });

    it("from version 0 starts with each node as it is", async () => {
      const { nodeName } = (await runningPod("a")).spec;

      const heard = await watch("/api/v1/nodes?watch=true&resourceVersion=0");

      await subject.until("the node", () => heard.end || told(heard).includes(`ADDED ${nodeName}`));
      expect(heard).toEqual({ status: 200, events: expect.any(Array), end: undefined });
    });

    it("is followed by the client from a listing on", async () => {
      await createQuiet("listed");
      const collection = cluster.pods(namespace, "of=us");
      const { items, version } = await collection.list();
      await createQuiet("new");
      await cluster.deletePod(namespace, "listed", { preconditions: {} });

      const changes: string[] = [];
      for await (const { type, object } of (await collection.watch(version)).changes) {
        if (object) changes.push(`${type} ${object.metadata.name}`);
        if (type === "deleted") break;
      }

      expect(items).toMatchObject([{ metadata: { name: "listed" } }]);
      expect([changes[0], changes.at(-1)]).toEqual(["changed new", "deleted listed"]);
    });

    it("ends cleanly at its timeout", async () => {
      const { resourceVersion } = await createQuiet("theirs", { labels: { of: "them" } });
      const heard = await watch(`${pods(resourceVersion)}&timeoutSeconds=1`);

      await subject.until("its end", () => heard.end);
      expect(heard).toEqual({ status: 200, events: [], end: "ended" });
    });

    it("breaks when the server goes down", async () => {
      const heard = await watch(pods((await createQuiet("a")).resourceVersion));

      await subject.whileDown(() => subject.until("its end", () => heard.end));

      expect(heard.end).toBe("broke");
    });

    it("from a version that has expired gets a 410 inside a 200, and ends", async () => {
      const { resourceVersion } = await createQuiet("a");
      await createQuiet("b");
      await subject.expireHistory();

      const heard = await subject.until("the server to take watches", async () => {
        const attempt = await watch(pods(resourceVersion));
        return attempt.status !== 429 && attempt;
      });

      await subject.until("its end", () => heard.end);
      expect(heard).toMatchObject({
        status: 200,
        events: [{ type: "ERROR", object: { kind: "Status", code: 410, reason: "Expired" } }],
        end: "ended",
      });
    });
  });

  describe("no call passes for an answer", () => {
    async function expectAllTransient(via: Subject["cluster"], where: string, cause: string) {
      const secret = secretObject(OWNER, { name: "a", uid: OTHER_UID }, "config");
      const calls = {
        createPod: () =>
          via.createPod(where, "a", { metadata: { name: "a" }, spec: { containers: [RUNNER] } }),
        readPod: () => via.readPod(where, "a"),
        listPods: () => via.listPods(where, "of=us"),
        touchPod: () => via.touchPod(where, "a", 0),
        deletePod: () => via.deletePod(where, "a", { preconditions: {} }),
        createSecret: () => via.createSecret(where, secret, "config"),
        hasSecret: () => via.hasSecret(where, secret),
        ensureAnchor: () => via.ensureAnchor(where, ANCHOR, anchorObject(OWNER)),
        deleteAnchor: () => via.deleteAnchor(where, ANCHOR),
      };
      for (const [name, call] of Object.entries(calls)) {
        expect.soft(await call().catch((error) => error), name).toMatchObject(failing(cause));
      }
    }

    it("with a token that the server does not know", async () => {
      await expectAllTransient(subject.stranger, namespace, "cluster-unauthorized");
      await expect(subject.stranger.readNode("any")).rejects.toMatchObject(failing("cluster-unauthorized"));
    });

    it("in a namespace that the manifests did not make", async () => {
      await expectAllTransient(cluster, "missing", "cluster-forbidden");
    });

    it("while the server is down or starting", async () => {
      const { uid } = (await create("kept")).pod.metadata;
      const answers = [];
      let asking: Promise<unknown>;
      const untilAnswered = async (ask) => {
        const attempt = () =>
          ask().then(
            (answer) => answers.push(answer),
            (error) => error.name !== "TransientError" && answers.push(error),
          );
        await subject.until("an answer", attempt);
      };

      await subject.whileDown(async () => {
        await expectAllTransient(cluster, namespace, "cluster-unavailable");
        await expect(cluster.listNodes()).rejects.toMatchObject(failing("cluster-unavailable"));
        asking = untilAnswered(() => create("new")).then(() => untilAnswered(() => read("kept")));
      });

      await asking;
      expect(answers).toMatchObject([{ pod: { metadata: { name: "new" } } }, { metadata: { uid } }]);
    });
  });
}
