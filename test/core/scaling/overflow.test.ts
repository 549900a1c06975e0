import { describe, expect, it } from "vitest";
import { allDone, fleet, running, SOURCES, started } from "../../support/fleet.ts";
import { Story, waitOf } from "../../support/story.ts";

/** `linux` is in the top-level cluster, and overflows to `spare` in the cluster `west`. */
const pair = (linux = {}, spare = {}, options = {}) =>
  new Story(
    {
      linux: { overflowTo: "spare", ...linux },
      spare: { cluster: "west", labels: ["linux", "x"], ...spare },
    },
    options,
  );
const launchedIn = (story, pool) => story.result().pools[pool].launched;

describe("a pool's jobs overflow", () => {
  it("when it is full, and only those that do not fit", async () => {
    const story = pair({ maxRunners: 2 });
    const jobs = story.queue({ count: 5, runs: "2m" });
    await story.until(() => running(jobs).length === 5, "1m");
    expect([story.cluster.pods.length, story.clusterNamed("west").pods.length]).toEqual([2, 3]);
    await story.runFor("4m");
    story.expectClean({ pools: { linux: { launched: 2 }, spare: { launched: 3 } } });
  });

  it("when it is paused", async () => {
    const story = pair({ failureLimit: 1, minRunners: 1 });
    story.breakPods("crash");
    await story.until(() => story.result().pools.linux.paused, "4m");
    const jobs = story.queue({ count: 3 });
    await story.until(() => running(jobs).length === 3, "1m");
  });

  it.each(["unschedulable", "quota", "bad-image"])("when its pods are stuck: %s", async (how) => {
    const story = pair();
    story.breakPods(how);
    const jobs = story.queue({ count: 3 });
    await story.until(() => started(jobs).length === 3, "5m");
    expect(launchedIn(story, "spare")).toBe(3);
  });

  it.each([0, 1])(
    "to another cluster while its own is down, and then come back (%i warm)",
    async (minRunners) => {
      const story = pair({ minRunners });
      await story.warm();
      const mend = story.apply({ kubernetes: "outage", cluster: "sandbox" });
      const during = story.queue({ count: 4, runs: "3m" });
      await story.until(() => running(during).length === 4, "2m");
      await story.until(() => allDone(during), "4m");
      mend();
      await story.runFor("3m");
      const before = launchedIn(story, "spare");
      story.queue({ count: 3, runs: "20s" });
      await story.runFor("4m");
      story.expectClean({ jobs: { succeeded: 7 }, pools: { spare: { launched: before, idle: 0 } } });
    },
  );

  it("no further than the other pool's own maximum", async () => {
    const story = pair({ maxRunners: 1 }, { maxRunners: 2 });
    const jobs = story.queue({ count: 6, runs: "1m" });
    await story.until(() => allDone(jobs), "3m");
    expect(story.result().pools).toMatchObject({ linux: { peak: 1 }, spare: { peak: 2 } });
  });
});

describe("nothing overflows", () => {
  it("that asks for a label which the other pool lacks", async () => {
    const story = pair({ maxRunners: 1, labels: ["gpu"] });
    const jobs = story.queue({ count: 3, labels: ["linux", "gpu"], runs: "20s" });
    await story.until(() => allDone(jobs));
    expect(launchedIn(story, "spare")).toBe(0);
  });

  it.each(["10s", "4m"])("while the pool is well and its pods take %s to start", async (podStart) => {
    const story = pair({ maxRunners: 4 }, {}, { world: { podStart } });
    const jobs = story.queue({ count: 4, runs: "20s" });
    await story.until(() => allDone(jobs), "6m");
    expect(launchedIn(story, "spare")).toBe(0);
  });

  it("back to where it came from", async () => {
    const story = pair({ maxRunners: 1 }, { maxRunners: 1, overflowTo: "linux" });
    const jobs = story.queue({ count: 6, runs: "30s" });
    await story.until(() => allDone(jobs), "5m");
    await story.runFor("4m");
    expect(story.holds("spare")).toEqual([]);
    expect(story.launched.length).toBeLessThanOrEqual(7);
    story.expectClean({ pools: { linux: { idle: 0, peak: 1 }, spare: { idle: 0, peak: 1 } } });
  });
});

describe("a scale set that is stuck", () => {
  it.each([
    ["its cluster is down", { kubernetes: "outage", cluster: "sandbox" }],
    ["it has no nodes", { break: { pool: "linux", how: "unschedulable" } }],
    ["its runners crash", { break: { pool: "linux", how: "crash" } }],
  ])("has GitHub assign to the other while %s, and asks for jobs again afterwards", async (_, failure) => {
    const story = pair({ source: "scale-set", minRunners: 1 }, { source: "scale-set" });
    const capacity = () =>
      story.github.scaleSets.list().find(({ name }) => name === "linux")?.session?.capacity;
    const mend = story.apply(failure);
    await story.until(() => capacity() === 0, "6m");
    const jobs = story.queue({ count: 4 });
    await story.until(() => running(jobs).length === 4, "90s");
    mend();
    await story.until(() => capacity() > 1, "20m");
  });
});

describe.each(SOURCES)("a broken cluster beside a %s pool", (source) => {
  it("holds up neither its jobs, nor the watch on its pods, nor its audit", async () => {
    const story = new Story({
      far: { source, cluster: "far", minRunners: 1 },
      linux: { source, minRunners: 1 },
    });
    await story.warm();
    story.apply({ kubernetes: "outage", cluster: "far" });
    story.queue({ count: 5, labels: ["far"] });
    await story.runFor("2m");

    const jobs = story.queue({ count: 3, runs: "10s" });
    await story.runFor("3m");
    expect(Math.max(...jobs.map(waitOf))).toBeLessThan(25_000);

    const { took } = await story.podAfter(() => story.apply({ interrupt: { pool: "linux", how: "delete" } }));
    expect(took).toBeLessThan(5000);

    await story.runFor("1m");
    const [spare] = story.idle();
    story.forgetRow(spare.name);
    await story.until(() => story.rows().runners.has(spare.name), "3m");
  });
});

it("gives no node of one cluster the name or instance of another's", async () => {
  const story = pair({ minRunners: 2 }, { minRunners: 2 });
  await story.warm();
  const nodes = story.clusters.all.flatMap((cluster) => cluster.nodes);
  expect(new Set(nodes.flatMap(({ name, instanceId }) => [name, instanceId])).size).toBe(8);
  story.apply({ interrupt: { pool: "spare", how: "spot" } });
  await story.runFor("4m");
  story.expectClean({ pools: { linux: { launched: 2 }, spare: { interruptions: 1, launched: 3 } } });
});

it("overflows when GitHub refuses to register one pool's runners", async () => {
  const story = fleet({
    pools: { linux: { runnerGroup: "missing", overflowTo: "standby" }, standby: { labels: ["linux"] } },
  });
  const [job] = story.queue();
  await story.until(() => job.status === "in_progress", "2m");
  expect(job.runnerName).toMatch(/^standby-/);
});
