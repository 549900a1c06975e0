import { describe, expect, it, onTestFinished } from "vitest";
import { SPOT_WARNING } from "../../../lib/controllers/interruption/instance-events.ts";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { scheduledEvent } from "../../../lib/sandbox/aws/events.ts";
import { until } from "../support/tools.ts";
import { useRealCluster } from "./real-cluster.ts";
import { type Rollcall, startRollcall } from "./rollcall.ts";

const real = useRealCluster(10);
const kubectl = (...args: string[]) => real.plane.kubectl(...args);

/** A pool whose one idle runner fills its node. */
async function warmPool() {
  const rollcall = await startRollcall(real, { minRunners: 1, node: { pods: 1 } });
  return { rollcall, runner: await rollcall.idleRunner(), node: rollcall.node.name };
}

/** A deleted pod goes within moments, and its evidence with it. A finalizer keeps both for the audit. */
async function keepEvidence(rollcall: Rollcall, runner: string) {
  const metadata = { finalizers: ["example.com/evidence"] };
  await real.plane.admin.client.send("PATCH", rollcall.path("pods", runner), { metadata });
}

async function expectReplaced(rollcall: Rollcall, runner: string, cause: string) {
  expect(await rollcall.ending(runner)).toMatchObject({ kind: "interrupted", cause });
  const spare = await rollcall.addNode();
  const replacement = await rollcall.idleRunner(runner);
  await rollcall.auditUntil("the old registration to go", () => !rollcall.github.registration(runner));

  expect((await rollcall.pod(replacement)).spec.nodeName).toBe(spare.name);
  expect([...rollcall.endings()]).toMatchObject([[runner, { kind: "interrupted" }]]);
  expect(rollcall.partition().faults.size).toBe(0);
}

describe("a runner is interrupted, not at fault, and is replaced", () => {
  it("when `kubectl drain` evicts it, which needs no --force", async () => {
    const { rollcall, runner, node } = await warmPool();
    await keepEvidence(rollcall, runner);

    await Promise.all([
      expect(kubectl("drain", node)).resolves.toContain("drained"),
      expectReplaced(rollcall, runner, "evicted").then(() =>
        real.plane.admin.client.send("PATCH", rollcall.path("pods", runner), {
          metadata: { finalizers: null },
        }),
      ),
    ]);
  });

  it("when a forced drain ends its job and its pod is gone before any audit", async () => {
    const { rollcall, runner, node } = await warmPool();
    const [job] = rollcall.queueJobs(1, 10 * MINUTE);
    await until("the job to start", () => job.runnerName === runner);

    await kubectl("drain", node, "--disable-eviction");

    await rollcall.auditUntil(
      "the pod to be missed",
      () => rollcall.endings().get(runner)?.kind === "interrupted",
    );
    expect(job.conclusion).toBe("failure");
    await expectReplaced(rollcall, runner, "vanished");
  });

  it("when the scheduler preempts it", async () => {
    const { rollcall, runner } = await warmPool();
    await keepEvidence(rollcall, runner);
    await kubectl("create", "priorityclass", "urgent", "--value=1000");

    const { nodeSelector, node } = rollcall;
    const spec = {
      priorityClassName: "urgent",
      nodeSelector: { ...nodeSelector, "kubernetes.io/hostname": node.name },
      containers: [{ name: "work", image: "work:1" }],
    };
    await until("the priority class to be known", () =>
      real.plane.admin.client.send("POST", rollcall.path("pods"), { metadata: { name: "urgent" }, spec }),
    );

    await expectReplaced(rollcall, runner, "preempted");
  });

  it("when its node gets a NoExecute taint", async () => {
    const { rollcall, runner, node } = await warmPool();
    await keepEvidence(rollcall, runner);

    await kubectl("taint", "node", node, "maintenance=now:NoExecute");

    await expectReplaced(rollcall, runner, "tainted");
  });

  it("when its node is deleted, and Rollcall removes the pod that no kubelet will", async () => {
    const { rollcall, runner, node } = await warmPool();

    rollcall.kubelet.powerOff(node);
    await kubectl("delete", "node", node);

    await expectReplaced(rollcall, runner, "node-gone");
    await rollcall.auditUntil("the pod to go", async () => !(await rollcall.pod(runner)));
    expect(rollcall.partition().runners.get(runner).podDeletedAt).toBeDefined();
  });
});

describe("a replacement stays off the node that has a spot warning", () => {
  const ownAffinity = {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [
          { matchExpressions: [{ key: "kubernetes.io/os", operator: "In", values: ["linux"] }] },
          { matchExpressions: [{ key: "owner", operator: "Exists" }] },
        ],
      },
    },
  };

  /** Its API group is all that Rollcall looks for. */
  async function defineNodePools() {
    const schema = { openAPIV3Schema: { type: "object" } };
    const definition = {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: "nodepools.karpenter.sh" },
      spec: {
        group: "karpenter.sh",
        scope: "Cluster",
        names: { plural: "nodepools", kind: "NodePool" },
        versions: [{ name: "v1", served: true, storage: true, schema }],
      },
    };
    await real.plane.apply(JSON.stringify(definition));
    onTestFinished(() => kubectl("delete", "crd", definition.metadata.name).then(() => {}));
    await until("its API group", () => real.plane.admin.client.find("/apis/karpenter.sh"));
  }
  const inZone = (zone: string) => ({ labels: { "topology.kubernetes.io/zone": zone } });

  it.each([
    { by: "by node name", karpenter: false, zone: "a" },
    { by: "by instance type, zone and capacity type beside Karpenter", karpenter: true, zone: "b" },
  ])("$by", async ({ karpenter, zone }) => {
    if (karpenter) await defineNodePools();
    const rollcall = await startRollcall(real, {
      minRunners: 1,
      node: inZone("a"),
      spec: { affinity: ownAffinity },
    });
    const doomed = await rollcall.idleRunner();

    rollcall.host.putEvent({
      ...scheduledEvent(Date.now()),
      source: "aws.ec2",
      "detail-type": SPOT_WARNING,
      detail: { "instance-id": rollcall.node.instanceId, "instance-action": "terminate" },
    });

    // The warned node has room, and is the only one.
    expect((await rollcall.hold("unschedulable")).message).toMatch(/node affinity|NodeAffinity/);
    await until(
      "the idle runner to be withdrawn, with no replacement online",
      () => !rollcall.github.registration(doomed),
    );
    const spare = await rollcall.addNode(inZone(zone));
    const replacement = await rollcall.idleRunner(doomed);
    const { nodeName, affinity } = (await rollcall.pod(replacement)).spec;
    expect(nodeName).toBe(spare.name);
    expect(JSON.stringify(affinity).includes("matchFields")).toBe(!karpenter);
    expect((await rollcall.ending(doomed)).kind).not.toBe("fault");
  });
});

describe("a deleted anchor is made again", () => {
  async function deleteAnchor(rollcall: Rollcall) {
    await kubectl("delete", "configmap", "--namespace", rollcall.namespace, "--selector", "rollcall/pool");
  }

  it("after Kubernetes has collected the runner that it owned", async () => {
    const { rollcall, runner } = await warmPool();
    const [before] = (await rollcall.pod(runner)).metadata.ownerReferences;

    await deleteAnchor(rollcall);

    const replacement = await rollcall.idleRunner(runner);
    const [owner] = (await rollcall.pod(replacement)).metadata.ownerReferences;
    const anchor = await real.plane.admin.client.get(rollcall.path("configmaps", before.name));
    expect(anchor).toMatchObject({ metadata: { uid: owner.uid } });
    expect(owner.uid).not.toBe(before.uid);
    expect([...rollcall.endings()]).toMatchObject([[runner, { kind: "interrupted" }]]);
  });

  it("when it went while the pool was empty", async () => {
    const rollcall = await startRollcall(real);
    const [first] = rollcall.queueJobs(1, SECOND);
    await until("the first job", () => first.conclusion);

    await deleteAnchor(rollcall);
    const [second] = rollcall.queueJobs(1, SECOND);

    expect(await until("the second job, with no audit", () => second.conclusion)).toBe("success");
    expect(rollcall.github.counters.registrations).toBe(2);
  });
});
