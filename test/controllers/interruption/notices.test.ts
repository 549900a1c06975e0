import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { namesOf, Story } from "../../support/story.ts";

const WARNINGS = [
  ["spot", "spot-reclaimed"],
  ["scale-in", "scaled-in"],
  ["reservation", "reservation-reclaimed"],
  ["maintenance", "maintenance"],
  ["karpenter-taint", "node-leaving"],
  ["autoscaler-taint", "node-leaving"],
  ["handler-taint", "node-leaving"],
  ["node-deletion", "node-leaving"],
  ["not-ready", "node-leaving"],
];
const HINTS = ["rebalance", "rebalance-taint", "cordon"];
/** Maintenance is announced ten minutes ahead, and is a hint for the first five. */
const URGENT = WARNINGS.map(([how]) => how).filter((how) => how !== "maintenance");
const ADVANCE_WORD = [...WARNINGS.map(([how]) => how), ...HINTS];

/** Nodes have room to spare, so a replacement that did not avoid the doomed one would be put on it. */
async function withSpares(pool = {}, world = {}) {
  const story = new Story({ linux: { minRunners: 2, ...pool } }, { world: { podsPerNode: 8, ...world } });
  await story.warm();
  await story.pastAudit();
  return story;
}

describe("idle runners on a node that is at risk", () => {
  it.each(ADVANCE_WORD)("are replaced once, and elsewhere, on %s", async (how) => {
    const story = await withSpares();
    const doomed = story.idle();
    const { took } = await story.podAfter(() => story.cluster.interrupt(doomed[0].name, how));
    expect(took).toBeLessThan(2 * SECOND);
    await story.until(() => doomed.every(({ gone }) => gone), "5m");
    await story.runFor("15m");
    for (const { node } of story.launched.slice(2)) expect(node.name).not.toBe(doomed[0].node.name);
    story.expectClean({ pools: { linux: { idle: 2, launched: 4, faults: 0 } } });
    // A hint leaves time to replace them first. A warning costs one start.
    expect(story.result().pools.linux.secondsBelowMin).toBeCloseTo(URGENT.includes(how) ? 15 : 0, -0.5);
  });

  describe.each(["webhook", "scale-set"])("by %s", (source) => {
    it.each(URGENT)("take no job after %s, though jobs are queued", async (how) => {
      const story = await withSpares({ source }, { podStart: "70s" });
      const [{ name, node }] = story.idle();
      story.cluster.interrupt(name, how);
      await story.runFor("1s");
      const jobs = story.queue({ count: 2, runs: "8m" });
      await story.runFor("15m");
      const nodes = jobs.map(({ runnerName }) => story.launched.find((pod) => pod.name === runnerName).node);
      expect(nodes).not.toContain(node);
      story.expectClean({ jobs: { succeeded: 2 }, pools: { linux: { idle: 2, faults: 0 } } });
    });

    it("are withdrawn while they are still starting for a queued job", async () => {
      const story = new Story({ linux: { source } }, { world: { podStart: "70s" } });
      await story.runFor("2m");
      const { pod } = await story.podAfter(() => story.queue({ runs: "5m" }));
      await story.runFor("62s");
      const { took } = await story.podAfter(() => story.cluster.interrupt(pod.name, "spot"));
      expect(took).toBeLessThan(2 * SECOND);
      expect(story.github.registration(pod.name)).toBeUndefined();
      await story.runFor("10m");
      story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { launched: 2, faults: 0 } } });
    });
  });

  describe.each([true, false])("(listener: %s)", (listener) => {
    it.each(["not-ready", "blip"])("go on serving when most nodes have a %s at once", async (how) => {
      const story = await withSpares({ minRunners: 4 }, { podsPerNode: 1, podStart: "100s", listener });
      const spares = namesOf(story.idle());
      for (const name of spares) story.cluster.interrupt(name, how);
      await story.runFor("100s");
      const [job] = story.queue({ runs: "10s" });
      await story.runFor("5s");
      expect(spares).toContain(job.runnerName);
      expect(spares.filter((name) => !story.github.registration(name))).toEqual([]);
      await story.runFor("15m");
      story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { idle: 4, faults: 0 } } });
    });
  });

  it("are replaced at once when the instance is terminated, even without the listener", async () => {
    const story = await withSpares({}, { listener: false });
    const [pod] = story.idle();
    const { took } = await story.podAfter(() => story.cluster.interrupt(pod.name, "terminate"));
    expect(took).toBeLessThan(2 * SECOND);
    await story.runFor("8m");
    expect(story.ending(pod)).toMatchObject({ kind: "interrupted" });
    story.expectClean({ pools: { linux: { idle: 2, launched: 4, faults: 0 } } });
  });

  it.each(HINTS)("are not replaced in a loop when every new node gets a %s too", async (how) => {
    const story = await withSpares({}, { podsPerNode: 1 });
    const hinted = new Set();
    for (const end = story.now + 25 * MINUTE; story.now < end; await story.runFor("10s")) {
      for (const { name, node } of story.idle()) {
        if (!hinted.has(node)) story.cluster.interrupt(name, how);
        hinted.add(node);
      }
    }
    story.expectClean({ pools: { linux: { idle: 2, launched: 4, secondsBelowMin: 0 } } });
  });
});

describe("a busy runner", () => {
  it.each(WARNINGS)("is left to work after %s, and then ends as %s", async (how, cause) => {
    const story = new Story({ linux: { failureLimit: 1 } });
    const { job, pod } = await story.working({ runs: "1h" });
    story.cluster.interrupt(pod.name, how);
    await story.runFor("100s");
    expect(job.status).toBe("in_progress");
    await story.runFor("25m");
    expect(story.ending(pod)).toMatchObject({ kind: "interrupted", cause });
    expect(story.totals.filter(({ metric }) => metric === "Interruptions")).toMatchObject([
      { pool: "linux", value: 1, cause },
    ]);
    story.expectClean({ pools: { linux: { faults: 0, interruptions: 1 } } });
  });

  it.each(HINTS)("finishes its job, and is not replaced, after a %s", async (how) => {
    const story = new Story();
    const { pod } = await story.working({ runs: "5m" });
    story.cluster.interrupt(pod.name, how);
    await story.runFor("8m");
    story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { launched: 1, interruptions: 0 } } });
  });
});

describe("an event about someone else's instance", () => {
  it.each(["spot", "rebalance", "scale-in", "reservation", "maintenance", "terminate"])(
    "costs at most one write and no wake: %s",
    async (how) => {
      const story = await withSpares({}, { podsPerNode: 1 });
      const { namespace } = story.host.deployment.pools[0].target;
      const foreign = story.cluster.addForeignPods({ count: 10, namespace, labels: {} });
      await story.pastAudit();
      const calls = [];
      story.host.calls.observe = (call, invocation) => calls.push({ ...call, ...invocation });
      for (const { name } of foreign) story.cluster.interrupt(name, how);
      await story.runFor("10s");
      const writers = calls.filter((call) => call.function === "interruption" && call.operation === "put");
      expect(writers.length).toBeGreaterThanOrEqual(foreign.length);
      const each = (call) => writers.filter(({ requestId }) => requestId === call.requestId).length;
      expect(Math.max(...writers.map(each))).toBe(1);
      expect(calls.filter(({ service }) => service === "queue")).toEqual([]);
      expect(calls.filter((call) => call.function === "listener" && call.target.includes("#"))).toEqual([]);
    },
  );
});

describe("a storm", () => {
  const KINDS = [
    ...WARNINGS.map(([how]) => how),
    ...["spot-late", "drain", "power-off", "delete", "terminate"],
  ];
  const storm = (story, until, count) =>
    story.schedule(
      KINDS.map((how, index) => ({
        at: `${index * 4}s`,
        every: "1m",
        until,
        interrupt: { pool: "linux", how, count },
      })),
    );

  it.each([true, false])(
    "of 1,000 mixed interruptions gives no fault and no pause (listener: %s)",
    async (listener) => {
      const story = new Story({ linux: { minRunners: 100, failureLimit: 1 } }, { world: { listener } });
      await story.warm();
      story.schedule([
        { at: "0s", every: "1m", until: "23m", jobs: { count: 5, labels: ["linux"], runs: "2m" } },
      ]);
      storm(story, "24m", 3);
      await story.runFor("42m");
      expect(story.interrupted.length).toBeGreaterThanOrEqual(1000);
      expect(story.endings().filter(({ kind }) => kind === "fault")).toEqual([]);
      story.expectClean({ pools: { linux: { faults: 0, pausedSeconds: 0, idle: 100 } } });
      expect(story.result().errors).toMatchObject({ invocations: 0, deadLetters: 0 });
    },
  );

  it.each([true, false])("does not keep a broken pool from pausing (listener: %s)", async (listener) => {
    const story = new Story({ linux: { minRunners: 30 } }, { world: { listener } });
    await story.warm();
    storm(story, "10m", 1);
    await story.runFor("2m");
    story.breakPods("crash");
    await story.until(() => story.result().pools.linux.paused, "6m");
  });
});

describe("a broken pool whose nodes are scaled away after each crash", () => {
  async function expectPause(story, how) {
    story.breakPods("crash");
    const crashed = new Set();
    story.cluster.onChange(({ kind, pod }) => {
      if (kind !== "pod-changed" || pod.object.status.phase !== "Failed" || crashed.has(pod)) return;
      crashed.add(pod);
      story.scheduler.after(10 * SECOND, () => story.cluster.interruptNode(pod.node.name, how));
    });
    await story.until(() => story.result().pools.linux.paused, "8m");
    await story.runFor("6m");
    expect(story.result().pools.linux.paused).toBe(true);
    expect([...crashed].slice(0, 5).map(({ node }) => node.gone)).toEqual(Array(5).fill(true));
  }

  it.each([
    ["autoscaler-taint", true],
    ["consolidate", true],
    ["scale-in", true],
    ["terminate", true],
    ["autoscaler-taint", false],
    ["scale-in", false],
  ])("still pauses: %s (listener: %s)", async (how, listener) => {
    await expectPause(new Story({ linux: { minRunners: 3 } }, { world: { listener } }), how);
  });

  it("still pauses when the crashed pods are drained under the listener's eyes", async () => {
    const story = new Story({ linux: {}, healthy: { minRunners: 1 } });
    await story.warm("healthy");
    story.queue({ count: 3 });
    await expectPause(story, "consolidate");
  });
});
