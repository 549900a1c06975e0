import { describe, expect, it } from "vitest";
import { PATCH_POD, Story } from "../support/story.ts";

const KARPENTER = "karpenter.sh/do-not-disrupt";
const AUTOSCALER = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const OCEAN = "spotinst.io/restrict-scale-down";

function consolidate(story, pod) {
  story.cluster.interrupt(pod.name, "consolidate");
  return pod.node.draining ? "drained" : "blocked";
}

describe.each([true, false])("consolidation (listener: %s)", (listener) => {
  const options = { world: { listener } };

  it("spares a spare that has taken a job", async () => {
    const story = new Story({ linux: { minRunners: 2 } }, options);
    await story.warm();
    const { pod } = await story.working({ runs: "5m" });
    await story.runFor("2s");
    expect(pod.object.metadata).toMatchObject({
      annotations: { [KARPENTER]: "true", [AUTOSCALER]: "false" },
      labels: { [OCEAN]: "true" },
    });
    expect(consolidate(story, pod)).toBe("blocked");
    await story.runFor("8m");
    story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { interruptions: 0 } } });
  });

  it("spares a runner that is starting for a queued job", async () => {
    const story = new Story({ linux: {} }, { world: { listener, podStart: "4m" } });
    const { pod } = await story.podAfter(() => story.queue());
    await story.until(() => pod.node);
    while (!pod.process) {
      expect(consolidate(story, pod)).toBe("blocked");
      await story.runFor("10s");
    }
    await story.runFor("4m");
    story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { launched: 1 } } });
  });

  it("takes the nodes of idle spares, also those launched beside a job", async () => {
    const story = new Story({ linux: { minRunners: 3 } }, options);
    await story.warm();
    story.queue({ count: 2, runs: "20m" });
    await story.runFor("4m");
    expect(story.idle().map((pod) => consolidate(story, pod))).toEqual(["drained", "drained", "drained"]);
  });

  it("takes the node of a runner whose job was cancelled before it started", async () => {
    const story = new Story({ linux: { idleGrace: "30m" } }, options);
    const { pod } = await story.podAfter(() => story.queue({ cancelAfter: 14_000 }));
    await story.runFor("4m");
    expect(story.idle()).toEqual([pod]);
    expect(consolidate(story, pod)).toBe("drained");
  });
});

describe("the shield", () => {
  it.each([0, 5])("costs at most one write a job, with %i spares", async (minRunners) => {
    const story = new Story({ linux: { minRunners } });
    await story.warm();
    const before = story.cluster.counters.writes;
    story.schedule([
      { at: "0s", every: "50s", until: "450s", jobs: { count: 3, labels: ["linux"], runs: "1m" } },
    ]);
    await story.runFor("15m");
    story.expectClean({ jobs: { succeeded: 30 } });
    const anchor = minRunners === 0 ? 1 : 0;
    expect(story.sent(PATCH_POD).length).toBeLessThanOrEqual(30);
    expect(story.cluster.counters.writes - before - anchor).toBeLessThanOrEqual(4 * 30);
  });

  it.each(["true", "false"])("leaves a template's own do-not-disrupt: %s alone", async (value) => {
    const template = { metadata: { annotations: { [KARPENTER]: value } } };
    const story = new Story({ linux: { template, idleGrace: "30m" } });
    const values = new Set();
    story.cluster.onChange(({ pod }) => pod && values.add(pod.object.metadata.annotations?.[KARPENTER]));
    story.queue({ cancelAfter: 14_000 });
    await story.runFor("4m");
    await story.working();
    await story.runFor("3m");
    expect([...values]).toEqual([value]);
  });
});
