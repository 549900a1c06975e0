import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { SOURCES, started } from "../../support/fleet.ts";
import { lineOf, Story, waitOf } from "../../support/story.ts";

const LIST_EVENTS = /^GET .*\/events\?/;
const CAPACITY = "karpenter.sh/capacity-type";
const on = (capacity) => ({ spec: { nodeSelector: { [CAPACITY]: capacity } } });
const capacities = (story) => story.launched.map((pod) => pod.object.spec.nodeSelector[CAPACITY]);

function spotPool(nodeStart, pool = {}, after = "1m") {
  const linux = { template: on("spot"), fallback: { template: on("on-demand"), after }, ...pool };
  return new Story({ linux }, { world: { nodeStart } });
}

/** Answers every list of Events with these, each given as a reason, its age and its message. */
function announce(story, ...events) {
  story.respond = (request, answer) => {
    if (!LIST_EVENTS.test(lineOf(request))) return answer();
    const items = events.map(([reason, age, message = ""]) => ({
      metadata: { name: reason },
      type: "Normal",
      reason,
      message,
      lastTimestamp: new Date(story.now - age).toISOString(),
    }));
    return { status: 200, headers: {}, body: JSON.stringify({ items }) };
  };
}

/** How long after the first pod the first on-demand one was created. */
async function untilFallback(story, within) {
  await story.until(() => capacities(story).includes("on-demand"), within);
  return story.launched[capacities(story).indexOf("on-demand")].createdAt - story.launched[0].createdAt;
}

describe.each(SOURCES)("a pool with a fallback, by %s,", (source) => {
  it("waits for a spot node that boots for longer than `after`, and says so", async () => {
    const story = spotPool("5m", { source });
    await story.runFor("2m");
    const [job] = story.queue();
    await story.runFor("3m");
    story.expectHold("node-starting", /starting nodes for 1 runner/);
    await story.runFor("6m");
    expect(capacities(story)).toEqual(["spot"]);
    expect(waitOf(job)).toBeGreaterThan(5 * MINUTE);
    expect(waitOf(job)).toBeLessThan(5.5 * MINUTE);
    expect(story.sent(LIST_EVENTS)).toHaveLength(4);
    story.expectClean({ jobs: { succeeded: 1 } });
  });

  it.each([
    ["1m", MINUTE],
    // By then Karpenter has nominated the pod again, for a second launch that fails.
    ["4m", 4 * MINUTE],
  ])("falls back after %s when there is no spot capacity", async (after, millis) => {
    const story = spotPool("5m", { source }, after);
    story.breakPods("no-spot");
    story.queue();
    const took = await untilFallback(story, "7m");
    expect(took).toBeGreaterThanOrEqual(millis);
    expect(took).toBeLessThan(millis + 10 * SECOND);
  });

  it("falls back on time, with nothing else held up, when it may not list Events", async () => {
    const story = spotPool("5m", { source });
    story.cluster.access.revoke({ verb: "list", resource: "events" });
    await story.runFor("2m");
    const { length } = story.logs;
    story.queue();
    expect(await untilFallback(story, "4m")).toBeLessThan(MINUTE + 10 * SECOND);
    expect(story.sent(LIST_EVENTS).map(({ status }) => status)).toEqual([403]);
    // Holds are logged when the pass ends.
    await story.runFor("2s");
    const held = story.logs.slice(length).flatMap(({ fields }) => fields.hold ?? []);
    expect(new Set(held)).toEqual(new Set(["unschedulable", "fallback"]));
    await story.runFor("8m");
    story.expectClean({ jobs: { succeeded: 1 } });
  });

  it("gives up after 15 minutes on a node that never comes", async () => {
    const story = spotPool("1h", { source });
    story.queue();
    const took = await untilFallback(story, "18m");
    expect(took).toBeGreaterThanOrEqual(15 * MINUTE);
    expect(took).toBeLessThan(15 * MINUTE + 10 * SECOND);
  });
});

it("reads no Events for a pod that gets its node in time", async () => {
  const story = spotPool("45s");
  story.queue();
  await story.runFor("4m");
  story.expectClean({ jobs: { succeeded: 1 } });
  expect(story.sent(LIST_EVENTS)).toEqual([]);
});

it.each([
  ["a node group was scaled up", false, [["TriggeredScaleUp", 50 * SECOND]]],
  [
    "that scale-up failed",
    true,
    [
      ["TriggeredScaleUp", 50 * SECOND],
      ["NotTriggerScaleUp", 10 * SECOND],
    ],
  ],
  [
    "one autoscaler has no node for it, and the other has",
    false,
    [
      ["TriggeredScaleUp", 50 * SECOND],
      ["FailedScheduling", 10 * SECOND, "Failed to schedule pod, incompatible with nodepool"],
    ],
  ],
  ["no autoscaler says anything", true, []],
])("when %s, falling back is %s", async (_, fallsBack, events) => {
  const story = spotPool("5m");
  announce(story, ...events);
  story.queue();
  await story.runFor("90s");
  expect(capacities(story)).toEqual(fallsBack ? ["spot", "on-demand"] : ["spot"]);
});

it("falls back within a minute of learning that the launch has failed after all", async () => {
  const story = spotPool("1h");
  story.queue();
  await story.runFor("4m");
  expect(capacities(story)).toEqual(["spot"]);
  announce(story, ["Nominated", 0], ["FailedScheduling", 0, "Failed to schedule pod, no offering"]);
  await untilFallback(story, "65s");
});

describe("in a burst", () => {
  const BURST = 100;

  it("the few pods that Karpenter nominates speak for the rest, at 20 reads a minute", async () => {
    const story = spotPool("3m", { maxRunners: BURST });
    story.queue({ count: BURST });
    await story.runFor("170s");
    expect(capacities(story)).toEqual(Array(BURST).fill("spot"));
    expect(story.sent(LIST_EVENTS).length).toBeLessThanOrEqual(40);
  });

  it("a few refusals make every pod fall back on time", async () => {
    const story = spotPool("3m", { maxRunners: BURST });
    story.breakPods("no-spot");
    story.queue({ count: BURST });
    await story.runFor("90s");
    expect(capacities(story).slice(BURST)).toEqual(Array(BURST).fill("on-demand"));
    expect(story.sent(LIST_EVENTS).length).toBeLessThanOrEqual(20);
  });
});

it.each(SOURCES)("no job overflows while its node boots (%s)", async (source) => {
  const linux = { source, minRunners: 1, overflowTo: "spare" };
  const spare = { source, labels: ["linux", "x"] };
  const story = new Story({ linux, spare }, { world: { nodeStart: "270s" } });
  await story.runFor("2m");
  const jobs = story.queue({ count: 4 });
  await story.until(() => started(jobs).length === 4, "6m");
  expect(story.launched).toHaveLength(5);
  expect(story.logs.filter(({ fields }) => fields.hold === "overflow")).toEqual([]);
});

it("a pod that avoids a node waits for the new one that is booting", async () => {
  const story = new Story({ linux: { minRunners: 1 } }, { world: { nodeStart: "5m", podsPerNode: 2 } });
  await story.runFor("4m");
  const [spare] = await story.warm();
  const { pod } = await story.podAfter(() => story.cluster.interrupt(spare.name, "rebalance"));
  expect(pod.object.spec.affinity).toBeDefined();
  await story.runFor("7m");
  expect(story.launched).toEqual([spare, pod]);
  expect(story.idle()).toEqual([pod]);
});
