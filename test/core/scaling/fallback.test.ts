import { describe, expect, it } from "vitest";
import { MINUTE } from "../../../lib/core/util/time.ts";
import { Story, waitOf } from "../../support/story.ts";

const CAPACITY = "karpenter.sh/capacity-type";
const on = (capacity) => ({ spec: { nodeSelector: { [CAPACITY]: capacity } } });
const capacityOf = (pod) => pod.object.spec.nodeSelector[CAPACITY];
const capacitiesOf = (pods) => [...new Set(pods.map(capacityOf))];

function spotPool(pool = {}, fallback = {}, options = {}) {
  const linux = { template: on("spot"), fallback: { template: on("on-demand"), ...fallback }, ...pool };
  return new Story({ linux }, options);
}

describe("while there is no spot capacity", () => {
  it.each([true, false])(
    "a job gets an on-demand runner after 3 minutes (listener: %s)",
    async (listener) => {
      const story = spotPool({ maxRunners: 1, failureLimit: 1 }, {}, { world: { listener } });
      story.breakPods("no-spot");
      const [job] = story.queue();
      await story.runFor("10m");
      expect(waitOf(job)).toBeGreaterThan(3 * MINUTE);
      expect(waitOf(job)).toBeLessThan(4.5 * MINUTE);
      expect(story.launched.map(capacityOf)).toEqual(["spot", "on-demand"]);
      story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { faults: 0, pausedSeconds: 0 } } });
    },
  );

  it("later jobs do not wait for spot again", async () => {
    const story = spotPool({}, { after: "1m" });
    story.breakPods("no-spot");
    expect(waitOf((await story.working()).job)).toBeLessThan(2 * MINUTE);
    await story.runFor("2m");
    const { job, pod } = await story.working();
    expect(capacityOf(pod)).toBe("on-demand");
    expect(waitOf(job)).toBeLessThan(0.5 * MINUTE);
  });

  it("the spares stay up for hours, without churn", async () => {
    const story = spotPool({ minRunners: 3 });
    story.breakPods("no-spot");
    await story.until(() => story.idle().length === 3, "5m");
    await story.runFor("2h");
    expect(capacitiesOf(story.idle())).toEqual(["on-demand"]);
    expect(story.launched.filter((pod) => capacityOf(pod) === "on-demand")).toHaveLength(3);
    expect(story.result().pools.linux).toMatchObject({ secondsBelowMin: 0, faults: 0 });
  });

  it("a pool with no fallback waits, and says why", async () => {
    const story = new Story({ linux: { template: on("spot") } });
    story.breakPods("no-spot");
    const [job] = story.queue();
    await story.runFor("10m");
    expect(job.status).toBe("queued");
    expect(story.holds()).toContain("unschedulable");
  });
});

describe("interruptions", () => {
  it.each([
    [2, {}, "spot"],
    [4, {}, "on-demand"],
    [4, { stormShare: 0.5 }, "spot"],
  ])("of %i runners in 10, with %o, leave new runners on %s", async (count, fallback, capacity) => {
    const story = spotPool({ minRunners: 10 }, fallback);
    await story.warm();
    story.apply({ interrupt: { pool: "linux", how: "spot", count } });
    await story.runFor("3m");
    const { pod } = await story.podAfter(() => story.queue());
    expect(capacityOf(pod)).toBe(capacity);
  });

  it("that are spread over more than ten minutes are no storm", async () => {
    const story = spotPool({ minRunners: 10 });
    await story.warm();
    story.schedule([{ at: "0s", every: "7m", interrupt: { pool: "linux", how: "spot" } }]);
    await story.runFor("40m");
    expect(story.interrupted).toHaveLength(6);
    expect(capacitiesOf(story.launched)).toEqual(["spot"]);
  });
});

describe("the pool returns to spot by itself", () => {
  const shortage = { break: { pool: "linux", how: "no-spot" }, for: "10m" };

  it("for new jobs, after a shortage", async () => {
    const story = spotPool();
    story.apply(shortage);
    story.schedule([{ at: "0s", every: "2m", until: "40m", jobs: { labels: ["linux"], runs: "30s" } }]);
    await story.runFor("30m");
    expect(capacitiesOf(story.launched)).toEqual(["spot", "on-demand"]);
    const { length } = story.launched;
    await story.runFor("15m");
    expect(capacitiesOf(story.launched.slice(length))).toEqual(["spot"]);
    story.expectClean({ jobs: { succeeded: 21 } });
  });

  it.each([
    ["a shortage", (story) => story.apply(shortage)],
    [
      "a storm",
      (story) => story.schedule([{ at: "3m", interrupt: { pool: "linux", how: "spot", count: 3 } }]),
    ],
  ])("with its idle spares, after %s, and is never short of them on the way back", async (_, begin) => {
    const story = spotPool({ minRunners: 4 });
    begin(story);
    await story.until(() => capacitiesOf(story.idle()).includes("on-demand"), "6m");
    await story.until(() => story.idle().length === 4, "1m");
    const { secondsBelowMin } = story.result().pools.linux;
    expect(secondsBelowMin).toBeLessThan(20);
    await story.runFor("1h");
    expect(capacitiesOf(story.idle())).toEqual(["spot"]);
    story.expectClean({ pools: { linux: { idle: 4, secondsBelowMin, faults: 0 } } });
  });
});
