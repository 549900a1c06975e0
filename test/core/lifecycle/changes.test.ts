import { describe, expect, it } from "vitest";
import { allDone, running, SOURCES } from "../../support/fleet.ts";
import { namesOf, Story } from "../../support/story.ts";

describe("a runner that reaches maxIdleAge", () => {
  const linux = { minRunners: 2, maxIdleAge: "10m" };

  it.each([
    ["a webhook pool", {}],
    ["a scale set", { source: "scale-set" }],
    ["a pool at its maximum", { maxRunners: 2 }],
  ])("in %s goes only once its replacement is online", async (_, more) => {
    const story = new Story({ linux: { ...linux, ...more } });
    const old = await story.warm();
    await story.runFor("6m");
    expect(story.launched).toHaveLength(2);
    await story.runFor("7m");
    expect(old.map(({ gone }) => gone)).toEqual([true, true]);
    story.expectClean({ pools: { linux: { idle: 2, launched: 4, secondsBelowMin: 0, faults: 0 } } });
  });

  it("is left alone if it is busy", async () => {
    const story = new Story({ linux: { maxIdleAge: "10m" } });
    await story.working({ runs: "14m" });
    await story.runFor("16m");
    story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { launched: 1 } } });
  });

  it("stays while the new image is broken", async () => {
    const story = new Story({ linux });
    const old = await story.warm();
    story.breakPods("crash");
    await story.runFor("15m");
    expect(story.result().pools.linux.faults).toBeGreaterThan(0);
    expect(namesOf(story.idle())).toEqual(namesOf(old));
  });
});

describe("a new template", () => {
  it.each(["bad-image", "hang", "outdated", "refused", "unschedulable"])(
    "whose pods fail as %s leaves the old runners to take jobs",
    async (how) => {
      const linux = { minRunners: 2, startTimeout: "2m" };
      const story = new Story({ linux });
      const old = await story.warm();
      story.breakPods(how);
      story.deploy({ pools: { linux: { ...linux, template: { metadata: { labels: { version: "2" } } } } } });
      await story.runFor("9m");
      const jobs = story.queue({ count: 2 });
      await story.until(() => running(jobs).length === 2, "10s");
      expect(jobs.map(({ runnerName }) => runnerName).sort()).toEqual(namesOf(old).sort());
    },
  );
});

describe.each(SOURCES)("a %s pool", (source) => {
  it("whose maximum is lowered finishes its jobs, and then keeps to it", async () => {
    const story = new Story({ linux: { source, maxRunners: 4 } });
    const jobs = story.queue({ count: 7, runs: "4m" });
    await story.until(() => running(jobs).length === 4);
    story.deploy({ pools: { linux: { source, maxRunners: 1 } } });
    await story.runFor("6m");
    expect(story.result()).toMatchObject({
      killedBusy: 0,
      jobs: { succeeded: 4 },
      pools: { linux: { busy: 1 } },
    });
  });

  it("that is renamed drains under its old name and serves under the new one", async () => {
    const story = new Story({ linux: { source, minRunners: 1 } });
    await story.working({ runs: "19m" });
    story.deploy({ pools: { ubuntu: { source, minRunners: 1 } } });
    const jobs = story.queue({ labels: ["ubuntu"] });
    await story.until(() => allDone(jobs), "4m");
    await story.runFor("20m");
    story.expectClean({ jobs: { succeeded: 2 }, pools: { linux: { idle: 0 }, ubuntu: { idle: 1 } } });
  });

  it("that moves to another cluster is never short, and leaves nothing in the old one", async () => {
    const story = new Story({ linux: { source, minRunners: 2 } });
    await story.working({ runs: "10m" });
    await story.warm();
    story.deploy({ pools: { linux: { source, minRunners: 2, cluster: "west" } } });
    await story.runFor("10m");
    expect([...story.cluster.pods, ...story.cluster.secrets]).toEqual([]);
    expect(story.clusterNamed("west").pods).toHaveLength(2);
    story.expectClean({
      jobs: { succeeded: 1 },
      pools: { linux: { idle: 2, secondsBelowMin: 0, faults: 0 } },
    });
  });
});
