import { describe, expect, it } from "vitest";
import { SOURCES } from "../../support/fleet.ts";
import { Story } from "../../support/story.ts";

const utilisation = { scaleUpThreshold: 0.6, scaleDownThreshold: 0.1, scaleUpFactor: 1.5 };
const sizeOf = (story, pool = "linux") => story.runners.live(pool).length;

describe.each(SOURCES)("a %s pool that scales on utilisation", (source) => {
  it("does not grow with none of its own runners busy, whatever its neighbours do", async () => {
    const pool = { source, minRunners: 1, maxRunners: 4, utilisation };
    const story = new Story({ linux: pool, quiet: pool });
    story.apply({ foreign: { count: 6, busy: 6 } });
    story.queue({ count: 2, runs: "10m" });
    await story.runFor("6m");
    expect(story.result().pools).toMatchObject({
      linux: { busy: 2, idle: 2, peak: 4 },
      quiet: { idle: 1, launched: 1 },
    });
  });

  it("grows by its factor until under the threshold, and shrinks only after the delay", async () => {
    const story = new Story({
      linux: {
        source,
        minRunners: 1,
        idleGrace: "1m",
        utilisation: { ...utilisation, scaleDownDelay: "7m" },
      },
    });
    story.queue({ count: 7, runs: "4m" });
    await story.runFor("4m");
    // 7 of 8 is over the threshold, and 7 of 12 is under it.
    expect(sizeOf(story)).toBe(12);
    await story.runFor("150s");
    expect(story.idle()).toHaveLength(12);
    await story.until(() => sizeOf(story) < 12, "4m");
    await story.runFor("10s");
    expect(sizeOf(story)).toBe(8);
    await story.runFor("8m");
    story.expectClean({ jobs: { succeeded: 7 }, pools: { linux: { idle: 1, peak: 12 } } });
  });
});

describe("scaling on utilisation", () => {
  it("adds a fixed number in place of the factor", async () => {
    const story = new Story({
      linux: { minRunners: 1, utilisation: { ...utilisation, scaleUpAdjustment: 5 } },
    });
    story.queue({ count: 3, runs: "10m" });
    await story.runFor("5m");
    expect(sizeOf(story)).toBe(9);
  });

  it("leaves a pool alone between the thresholds", async () => {
    const story = new Story({ linux: { minRunners: 2, utilisation } });
    await story.warm();
    story.queue({ count: 2, runs: "10m" });
    await story.runFor("4m");
    expect(story.result().pools.linux).toMatchObject({ busy: 2, idle: 2, launched: 4 });
  });

  it("comes back to nothing when the minimum is 0", async () => {
    const story = new Story({ linux: { idleGrace: "1m", utilisation: { scaleDownDelay: "1m" } } });
    story.queue({ runs: "2m" });
    await story.runFor("9m");
    story.expectClean({ pools: { linux: { idle: 0, peak: 2 } } });
  });
});
