import { expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { until } from "../support/tools.ts";
import { useRealCluster } from "./real-cluster.ts";
import { startRollcall } from "./rollcall.ts";

const real = useRealCluster(1);

const SHIELDED = { karpenter: "true", safeToEvict: "false", ocean: "true", busy: "rollcall", pool: "linux" };
const MOVABLE = { safeToEvict: "true", pool: "linux" };

it("shields a runner that starts for a job, frees it as a spare, and shields it again once it is busy", async () => {
  const rollcall = await startRollcall(real, { minRunners: 1, maxRunners: 1 });
  const { host, github, node } = rollcall;
  async function marks() {
    const [{ metadata }] = await rollcall.pods();
    return {
      karpenter: metadata.annotations["karpenter.sh/do-not-disrupt"],
      safeToEvict: metadata.annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"],
      ocean: metadata.labels["spotinst.io/restrict-scale-down"],
      busy: metadata.labels["rollcall/busy"],
      pool: metadata.labels["rollcall/pool"],
    };
  }

  await real.plane.kubectl("cordon", node.name);
  const [cancelled] = github.queueJobs({
    count: 1,
    labels: ["linux"],
    runs: SECOND,
    cancelAfter: 3 * SECOND,
  });
  expect(await until("a pod", marks)).toEqual(SHIELDED);
  await until("its job to be cancelled", () => cancelled.conclusion);
  await real.plane.kubectl("uncordon", node.name);
  const runner = await rollcall.idleRunner();

  // The shield stays for a runner's first idle minute.
  host.clockSkew = () => MINUTE;
  host.deploy(host.deployment);
  await rollcall.auditUntil("the shield to go", async () => !(await marks()).karpenter);
  expect(await marks()).toEqual(MOVABLE);

  const [job] = rollcall.queueJobs(1, 10 * MINUTE);
  await until("the shield to come back", async () => (await marks()).karpenter);
  expect(await marks()).toEqual(SHIELDED);
  expect(job.runnerName).toBe(runner);
  const patches = rollcall.requests.filter(
    ({ method, body }) => method === "PATCH" && body.includes("karpenter"),
  );
  expect(patches).toHaveLength(2);
});
