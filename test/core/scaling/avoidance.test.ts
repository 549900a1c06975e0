import { describe, expect, it } from "vitest";
import { SECOND } from "../../../lib/core/util/time.ts";
import { refusal, Story, waitOf } from "../../support/story.ts";

const DISCOVERY = /^GET .*\/apis\/karpenter\.sh$/;

/** The node has room to spare, so a pod that did not avoid it would be put on it. */
async function warmPool({ karpenter = true, spec = {} } = {}) {
  const pool = { minRunners: 1, template: { spec } };
  const story = new Story({ linux: pool }, { world: { podsPerNode: 8, podStart: "5s", nodeKeep: "10m" } });
  if (karpenter) story.cluster.installKarpenter();
  const [spare] = await story.warm();
  await story.pastAudit();
  return { story, spare };
}

const affinityOf = (pod) => JSON.stringify(pod.object.spec.affinity);

describe("beside Karpenter", () => {
  it.each(["spot-undrained", "rebalance"])(
    "jobs get a new node after %s, even once no pod of ours is left on the old one",
    async (how) => {
      const { story, spare } = await warmPool();
      story.cluster.interrupt(spare.name, how);
      await story.until(() => spare.gone, "3m");

      const jobs = story.queue({ count: 12, runs: "10m" });
      await story.until(() => jobs.every(({ startedAt }) => startedAt), "1m");
      expect(spare.node.gone).toBe(false);
      expect(Math.max(...jobs.map(waitOf))).toBeLessThan(20 * SECOND);
      expect(story.launched.slice(1).filter(({ node }) => node === spare.node)).toEqual([]);
    },
  );

  it("a pod that excludes a node by name gets none, as a cluster that hides its API groups shows", async () => {
    const { story, spare } = await warmPool();
    story.respond = ({ method, url }, answer) =>
      DISCOVERY.test(`${method} ${url}`) ? refusal(403, "forbidden") : answer();
    const { pod } = await story.podAfter(() => story.cluster.interrupt(spare.name, "rebalance"));
    await story.runFor("2m");
    expect([affinityOf(pod), pod.node]).toEqual([expect.stringContaining("matchFields"), undefined]);

    // After three minutes it makes way for one that avoids nothing.
    await story.until(() => spare.gone, "4m");
    expect(story.idle()).toHaveLength(1);
  });
});

it("without Karpenter, only the node itself is excluded, and the cluster is asked once", async () => {
  const { story, spare } = await warmPool({ karpenter: false });
  const { pod } = await story.podAfter(() => story.cluster.interrupt(spare.name, "rebalance"));
  expect(pod.object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution).toEqual({
    nodeSelectorTerms: [
      { matchFields: [{ key: "metadata.name", operator: "NotIn", values: [spare.node.name] }] },
    ],
  });
  story.queue({ count: 5 });
  await story.runFor("30s");
  expect(story.sent(DISCOVERY)).toHaveLength(1);
});

describe.each(["cordon", "karpenter-taint", "rebalance-taint"])("a node that has had %s", (how) => {
  it("needs no exclusion", async () => {
    const { story, spare } = await warmPool();
    const { pod } = await story.podAfter(() => story.cluster.interrupt(spare.name, how));
    expect(affinityOf(pod)).toBeUndefined();
  });

  it("is still excluded for a pod that tolerates every taint", async () => {
    const { story, spare } = await warmPool({ spec: { tolerations: [{ operator: "Exists" }] } });
    const { pod } = await story.podAfter(() => story.cluster.interrupt(spare.name, how));
    expect(affinityOf(pod)).toContain("NotIn");
  });
});
