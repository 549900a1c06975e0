import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { BUSY_LABEL } from "../../../lib/core/model/names.ts";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { until } from "../support/tools.ts";
import { applyManifests, evict, useRealCluster } from "./real-cluster.ts";
import { type Rollcall, startRollcall } from "./rollcall.ts";

const real = useRealCluster(3);
const kubectl = (...args: string[]) => real.plane.kubectl(...args);

/** kubectl asks again every five seconds. */
const TWO_REFUSALS = 6 * SECOND;

const isHeld = async (rollcall: Rollcall, name: string) =>
  (await rollcall.pod(name))?.metadata.labels[BUSY_LABEL];

it("evicts spares at once, and waits for a busy runner and its job pod until the job ends", async () => {
  const pool = { containerMode: "kubernetes-novolume" };
  const rollcall = await startRollcall(real, { minRunners: 3, maxRunners: 3, pool });
  const { namespace, nodeSelector, github, node } = rollcall;
  await applyManifests(real.plane, namespace, pool);
  await rollcall.auditUntil("three idle runners", () => {
    const runners = [...rollcall.partition().runners.values()];
    return runners.filter(({ registration }) => registration?.state === "online").length === 3;
  });
  const [job] = rollcall.queueJobs(1, 20 * SECOND);
  const busy = await until("the job to start", () => job.runnerName);
  const jobPod = `${busy}-workflow`;
  await real.plane.admin.client.send("POST", rollcall.path("pods"), {
    metadata: { name: jobPod, labels: { "runner-pod": busy } },
    spec: { nodeSelector, containers: [{ name: "job", image: "job:1" }] },
  });
  const onNode = async () =>
    (await rollcall.pods())
      .filter(({ spec }) => spec.nodeName === node.name)
      .map(({ metadata }) => metadata.name);
  await rollcall.auditUntil("both to be running and held", async () => {
    const running = (await rollcall.pod(jobPod)).status.phase === "Running";
    return running && (await isHeld(rollcall, busy)) && isHeld(rollcall, jobPod);
  });
  expect(await onNode()).toHaveLength(4);

  // A job pod has no owner, for which kubectl wants --force. That does not pass over a budget.
  let statusWhenDrained: string | undefined;
  const drain = kubectl("drain", node.name, "--force").finally(() => {
    statusWhenDrained = job.status;
  });
  await until("the spares to go", async () => (await onNode()).length === 2);
  await sleep(TWO_REFUSALS);
  expect(await onNode()).toEqual([busy, jobPod]);
  expect([job.status, statusWhenDrained]).toEqual(["in_progress", undefined]);

  await rollcall.auditUntil("the drain to end", () => statusWhenDrained);
  expect(await drain).toContain("drained");
  expect([statusWhenDrained, job.conclusion]).toEqual(["completed", "success"]);
  expect(github.jobs).toHaveLength(1);
  expect(rollcall.partition().faults.size).toBe(0);
});

it("does not wait for a job with disruptionBudget: false, though the budget is still there", async () => {
  const rollcall = await startRollcall(real, { pool: { disruptionBudget: false } });
  const [job] = rollcall.queueJobs(1, 10 * MINUTE);
  await until("the job to start", () => job.runnerName);
  expect(await kubectl("get", "pdb", "-n", rollcall.namespace, "-o", "name")).toContain("rollcall-busy");

  expect(await kubectl("drain", rollcall.node.name, "--timeout=20s")).toContain("drained");
  expect(job.conclusion).toBe("failure");
});

it("holds every ready pod and no other, with no warning event and no shortfall for monitoring to alert on", async () => {
  const { plane } = real;
  const admin = plane.admin.client;
  const namespace = await real.takeNamespace();
  const within = `/api/v1/namespaces/${namespace}`;
  const budget = `/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets/rollcall-busy`;
  const untilHealthy = (count: number) =>
    until(`${count} healthy pods`, async () => {
      const { status } = await admin.get(budget);
      return status.observedGeneration && status.currentHealthy === count && status;
    });
  const quiet = { desiredHealthy: 0, disruptionsAllowed: 0 };
  expect(await untilHealthy(0)).toMatchObject(quiet);

  const { uid } = (await admin.send("POST", `${within}/configmaps`, { metadata: { name: "anchor" } }))
    .metadata;
  const anchored = [{ apiVersion: "v1", kind: "ConfigMap", name: "anchor", uid, controller: true }];
  const pods = [
    { name: "runner-1", phase: "Running", ready: "True", owners: anchored },
    { name: "runner-2", phase: "Running", ready: "True", owners: anchored },
    { name: "job-pod", phase: "Running", ready: "True" },
    { name: "unready", phase: "Running", ready: "False", owners: anchored },
    { name: "pending", phase: "Pending", ready: "False", owners: anchored },
    { name: "ended", phase: "Failed", ready: "False", owners: anchored },
  ];
  for (const { name, phase, ready, owners } of pods) {
    await admin.send("POST", `${within}/pods`, {
      metadata: { name, labels: { [BUSY_LABEL]: "rollcall" }, ownerReferences: owners },
      spec: {
        schedulerName: "none",
        restartPolicy: "Never",
        containers: [{ name: "runner", image: "runner:1" }],
      },
    });
    const status = { phase, conditions: [{ type: "Ready", status: ready }] };
    await admin.send("PATCH", `${within}/pods/${name}/status`, { status });
  }
  expect(await untilHealthy(3)).toMatchObject(quiet);

  const refusal = (name: string) =>
    evict(plane, namespace, name).then(
      () => undefined,
      (error) => error.status,
    );
  const refusals = await Promise.all(pods.map(({ name }) => refusal(name)));
  expect(refusals).toEqual([429, 429, 429, undefined, undefined, undefined]);
  expect(await admin.list(`${within}/events?fieldSelector=type%3DWarning`)).toEqual([]);
});
