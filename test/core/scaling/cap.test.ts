import { describe, expect, it } from "vitest";
import { randomStreams } from "../../../lib/sandbox/random.ts";
import { allDone, fleet, running, SOURCES, watchTotal } from "../../support/fleet.ts";
import { LIST_PODS, lineOf, namesOf, refusal, Story } from "../../support/story.ts";

function capped(maxRunners, pools, source = "webhook") {
  const story = fleet({ maxRunners, defaults: { source }, pools });
  return { story, total: watchTotal(story) };
}

describe.each(SOURCES)("the cap across %s pools", (source) => {
  it("is lent whole to the only busy pool, and shared once another has jobs", async () => {
    const { story, total } = capped(6, { linux: {}, late: {} }, source);
    const first = story.queue({ count: 24, runs: "2m" });
    await story.until(() => running(first).length === 6);
    const late = story.queue({ count: 3, labels: ["late"], runs: "4m" });
    await story.until(() => running(late).length === 3 && running(first).length === 3, "3m");
    await story.until(() => allDone(late), "5m");
    await story.until(() => running(first).length === 6, "90s");
    expect(total.peak).toBe(6);
    expect(story.result()).toMatchObject({ killedBusy: 0, jobs: { failed: 0 } });
  });

  it("takes a quiet pool's spares for another's jobs, says so, and gives them back", async () => {
    const { story, total } = capped(5, { linux: {}, quiet: { minRunners: 5, idleGrace: "1h" } }, source);
    await story.warm("quiet");
    const jobs = story.queue({ count: 3, runs: "2m" });
    await story.until(() => running(jobs).length === 3, "30s");
    story.expectHold("capped", /3 spares short/, "quiet");
    await story.until(() => story.idle("quiet").length === 5, "150s");
    story.expectClean({ pools: { quiet: { launched: 8, faults: 0 } } });
    expect(story.github.registrations).toHaveLength(5);
    expect(total.peak).toBeLessThanOrEqual(5);
  });

  it("takes spares that a schedule added a moment ago", async () => {
    const schedules = [{ start: "0 0 1 1 *", end: "0 0 31 12 *", minRunners: 9 }];
    const { story } = capped(4, { linux: {}, quiet: { schedules } }, source);
    await story.until(() => story.idle("quiet").length === 4);
    const jobs = story.queue({ count: 4 });
    await story.until(() => running(jobs).length === 4, "40s");
  });

  it("is not kept from the others by a paused pool", async () => {
    const { story, total } = capped(6, { linux: {}, broken: { failureLimit: 2 } }, source);
    story.breakPods("crash", "broken");
    story.queue({ count: 10, labels: ["broken"] });
    await story.until(() => story.result().pools.broken.paused, "5m");
    const jobs = story.queue({ count: 10, runs: "5m" });
    await story.until(() => running(jobs).length >= 5, "2m");
    expect(total.peak).toBeLessThanOrEqual(6);
  });

  it("holds, and loses no place, when invocations are killed", async () => {
    const { story, total } = capped(4, { linux: {}, other: {} }, source);
    const random = randomStreams(3)();
    story.host.calls.interfere = (_, invocation) =>
      invocation.function === "reconciler" && random() < 0.02
        ? { kind: "kill", when: random() < 0.5 ? "before" : "after" }
        : undefined;
    const jobs = ["linux", "other"].flatMap((label) =>
      story.queue({ count: 6, labels: [label], runs: "30s" }),
    );
    await story.runFor("6m");
    story.host.calls.interfere = undefined;
    expect(story.failures.length).toBeGreaterThan(1);
    await story.until(() => allDone(jobs), "15m");
    const more = story.queue({ count: 5, runs: "10m" });
    await story.until(() => running(more).length === 4, "8m");
    expect(total.peak).toBe(4);
  });
});

describe("the cap across pools", () => {
  it("is named as the reason why jobs wait", async () => {
    const { story } = capped(2, { linux: {}, other: {} });
    story.queue({ count: 4, runs: "5m" });
    await story.runFor("2m");
    expect(story.rows().state.holds).toEqual([
      expect.objectContaining({ message: expect.stringMatching(/cap|across/) }),
    ]);
  });

  it("is taken in turns when there are more pools than places", async () => {
    const names = ["a", "b", "c"];
    const { story, total } = capped(1, { a: {}, b: {}, c: {} });
    const jobs = names.flatMap((name) => story.queue({ count: 3, labels: [name], runs: "20s" }));
    await story.until(() => allDone(jobs), "9m");
    const order = jobs.toSorted((a, b) => a.startedAt - b.startedAt).map(({ labels }) => labels[0]);
    expect(order.slice(0, 3).sort()).toEqual(names);
    expect(total.peak).toBe(1);
  });

  it("does not keep a doomed runner from being replaced first", async () => {
    const { story } = capped(2, { linux: { minRunners: 2 } });
    await story.warm();
    story.apply({ interrupt: { pool: "linux", how: "rebalance" } });
    await story.runFor("4m");
    story.expectClean({ pools: { linux: { idle: 2, launched: 3, secondsBelowMin: 0 } } });
  });

  it("kills no job when it is lowered", async () => {
    const { story } = capped(6, { linux: {} });
    const jobs = story.queue({ count: 8, runs: "3m" });
    await story.until(() => running(jobs).length === 6);
    story.deploy({ maxRunners: 1, pools: { linux: {} } });
    await story.runFor("5m");
    expect(story.result()).toMatchObject({
      killedBusy: 0,
      jobs: { succeeded: 6 },
      pools: { linux: { busy: 1 } },
    });
  });

  it("is not held up by a pool whose cluster is down from the start", async () => {
    const { story } = capped(4, { linux: {}, far: { cluster: "far" } });
    story.apply({ kubernetes: "outage", cluster: "far" });
    story.queue({ count: 4, labels: ["far"] });
    const jobs = story.queue({ count: 4, runs: "10m" });
    await story.until(() => running(jobs).length >= 2, "90s");
  });
});

describe("the cap, when a pool is in trouble", () => {
  it("is shared by a pool whose pods no node can take", async () => {
    const { story } = capped(4, { linux: {}, stuck: {} });
    story.breakPods("unschedulable", "stuck");
    story.queue({ count: 4, labels: ["stuck"] });
    await story.runFor("1m");
    const jobs = story.queue({ count: 2, runs: "5m" });
    await story.until(() => running(jobs).length === 2, "3m");
  });

  it("goes to jobs that can run, but for one pod that finds out when the others can", async () => {
    const { story } = capped(6, { linux: {}, stuck: {} });
    const mend = story.breakPods("unschedulable", "stuck");
    const stuck = story.queue({ count: 6, labels: ["stuck"] });
    await story.runFor("4m");
    const jobs = story.queue({ count: 6, runs: "2m" });
    await story.until(() => running(jobs).length === 5, "30s");
    mend();
    await story.until(() => allDone([...jobs, ...stuck]), "8m");
  });

  it.each([
    ["whose quota is full", { break: { pool: "far", how: "quota" } }, "0s"],
    ["whose cluster went while its pods were starting", { kubernetes: "gone", cluster: "far" }, "5s"],
  ])("is not kept by a pool %s", async (_, failure, after) => {
    const { story } = capped(4, { linux: {}, far: { cluster: "far" } });
    story.breakPods("hang", "far");
    await story.runFor("70s");
    story.queue({ count: 4, labels: ["far"] });
    if (after !== "0s") await story.runFor(after);
    story.apply(failure);
    await story.runFor("5m");
    const jobs = story.queue({ count: 3, runs: "5m" });
    await story.until(() => running(jobs).length === 3, "40s");
  });

  it("is not passed by outdated spares that wait for replacements which it forbids", async () => {
    const { story } = capped(4, { linux: { minRunners: 4 }, busy: {} });
    await story.warm();
    story.queue({ count: 2, labels: ["busy"], runs: "30m" });
    const template = { metadata: { annotations: { release: "next" } } };
    story.deploy({ maxRunners: 4, pools: { linux: { minRunners: 4, template }, busy: {} } });
    await story.runFor("10m");
    expect(story.idle().map(({ object }) => object.metadata.annotations.release)).toEqual(["next", "next"]);
  });

  it("is not held up for long by a pool whose passes all fail", async () => {
    const { story } = capped(4, { linux: {}, dead: {} });
    story.host.calls.interfere = ({ target }) =>
      target === "pool#dead/state" ? { kind: "fail", when: "before" } : undefined;
    const jobs = story.queue({ count: 4, runs: "5m" });
    await story.until(() => running(jobs).length === 4, "3m");
  });

  it("takes no working runner from a pool whose new template is broken", async () => {
    const { story } = capped(4, { linux: { minRunners: 2 }, busy: {} });
    const spares = namesOf(await story.warm());
    story.queue({ count: 2, labels: ["busy"], runs: "20m" });
    story.cluster.breakPods((pod) => pod.metadata.annotations.release === "next", "crash");
    const template = { metadata: { annotations: { release: "next" } } };
    story.deploy({ maxRunners: 4, pools: { linux: { minRunners: 2, template }, busy: {} } });
    await story.runFor("10m");
    expect(namesOf(story.idle())).toEqual(spares);
  });

  it("is not held by the spares of a pool that was renamed", async () => {
    const { story } = capped(2, { old: { minRunners: 2 } });
    await story.warm("old");
    story.deploy({ maxRunners: 2, pools: { linux: {} } });
    const jobs = story.queue();
    await story.until(() => allDone(jobs), "4m");
  });

  it("is not held by a pool that drained while there was none", async () => {
    const { story } = capped(2, { linux: {}, old: { minRunners: 2 } });
    await story.warm("old");
    story.deploy({ pools: { linux: {} } });
    await story.until(() => !story.rows("old").state, "30m");
    story.deploy({ maxRunners: 2, pools: { linux: {} } });
    const jobs = story.queue({ count: 2, runs: "5m" });
    await story.until(() => running(jobs).length === 2, "2m");
  });
});

it("uses under half of any partition's throughput when 200 pools under a cap each get a job at once", async () => {
  const names = Array.from({ length: 200 }, (_, index) => `team-${index}-linux`);
  const { story } = capped(150, Object.fromEntries(names.map((name) => [name, {}])));
  await story.runFor("65s");
  const jobs = names.flatMap((name) => story.queue({ labels: [name], runs: "10m" }));
  await story.until(() => running(jobs).length === 150, "60s");
  const busiest = [...story.throughput.busiest.values()];
  expect(Math.max(...busiest.map(({ read }) => read))).toBeLessThan(1500);
  expect(Math.max(...busiest.map(({ write }) => write))).toBeLessThan(500);
});

it("counts the spares of a pool that has been removed, and gives their places to jobs", async () => {
  const story = new Story(undefined, {
    config: { maxRunners: 2, pools: { linux: {}, old: { minRunners: 2 } } },
  });
  await story.warm("old");
  story.deploy({ maxRunners: 2, pools: { linux: { minRunners: 2 } } });
  await story.runFor("4m");
  const sizes = () => ["old", "linux"].map((pool) => story.runners.live(pool).length);
  expect(sizes()).toEqual([2, 0]);
  const jobs = story.queue({ count: 2 });
  await story.until(() => jobs.every(({ status }) => status === "in_progress"), "45s");
  expect(sizes()).toEqual([0, 2]);
});

it("holds while the audit cannot list pods, though they can be created", async () => {
  const { story, total } = capped(3, { linux: {} });
  story.respond = (request, answer) => (LIST_PODS.test(lineOf(request)) ? refusal(503, "busy") : answer());
  await story.runFor("5m");
  story.queue({ count: 6, runs: "5m" });
  await story.runFor("1m");
  expect(total.peak).toBe(3);
});
