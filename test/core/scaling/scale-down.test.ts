import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { DELETE_POD, DEREGISTER, isCall, Story, waitOf } from "../../support/story.ts";

/** A pool with one idle runner that it is about to retire. */
async function withSpare() {
  const story = new Story();
  story.queue({ unroutable: true, cancelAfter: 20 * SECOND });
  await story.runFor("25s");
  expect(story.idle()).toHaveLength(1);
  return { story, pod: story.idle()[0] };
}

/** Holds up the first deregistration for long enough that a job gets there first. */
function raceRemoval(story, queueJob) {
  story.host.calls.interfere = (call) => {
    if (!isCall(call, DEREGISTER)) return undefined;
    story.host.calls.interfere = undefined;
    story.scheduler.after(0, queueJob);
    return { when: "before", kind: "stall", duration: 3 * SECOND };
  };
}

describe("scaling down", () => {
  it("leaves the pod alone when GitHub gives the runner a job just before its removal", async () => {
    const { story, pod } = await withSpare();
    raceRemoval(story, () => story.queue({ runs: "10m" }));
    await story.runFor("20m");
    expect(story.sent(DEREGISTER)[0].status).toBe(422);
    expect(story.github.jobs[1]).toMatchObject({ runnerName: pod.name, conclusion: "success" });
    expect(story.ending(pod)).toMatchObject({ kind: "finished" });
    story.expectClean();
  });

  it("believes a job's event over GitHub's word that its runner is not busy", async () => {
    const story = new Story();
    story.github.impose("hide-busy");
    const { pod } = await story.working({ runs: "15m" });
    await story.runFor("12m");
    expect(story.rows().runners.get(pod.name).registration.state).toBe("online");
    await story.runFor("5m");
    expect(story.sent(DEREGISTER)).toEqual([]);
    story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { launched: 1 } } });
  });

  it("keeps the pod of a working runner whose removal succeeded, though no event told of its job", async () => {
    const { story, pod } = await withSpare();
    story.github.impose("hide-busy");
    story.github.impose("drop-webhooks");
    raceRemoval(story, () => story.queue({ runs: "20m" }));
    await story.runFor("15m");
    expect(story.sent(DEREGISTER)[0].status).toBe(204);
    expect(pod.process.state).toBe("busy");
    expect(story.sent(DELETE_POD)).toEqual([]);
    await story.runFor("15m");
    story.expectClean({ jobs: { succeeded: 1 } });
  });

  it("keeps a runner that took eight minutes to start while its job has yet to be assigned", async () => {
    const story = new Story({ linux: { idleGrace: "1m" } }, { world: { podStart: "470s", pickup: "3m" } });
    const [job] = story.queue();
    await story.runFor("14m");
    expect(waitOf(job)).toBeGreaterThan(10 * MINUTE);
    expect(story.sent(DEREGISTER)).toEqual([]);
    story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { launched: 1 } } });
  });

  it("counts a slow runner's idleness from when it came online", async () => {
    const story = new Story(undefined, { world: { podStart: "470s" } });
    story.queue({ unroutable: true, cancelAfter: 480 * SECOND });
    await story.until(() => story.idle().length === 1, "9m");
    const onlineAt = story.now;
    await story.until(() => story.sent(DEREGISTER).length === 1, "5m");
    expect(story.now - onlineAt).toBeGreaterThanOrEqual(2 * MINUTE);
  });
});

describe("a rebalance hint", () => {
  it("replaces an idle runner once, even when every new node gets a hint too", async () => {
    const story = new Story({ linux: { minRunners: 2 } });
    const first = await story.warm();
    const hinted = new Set();
    for (let minute = 0; minute < 25; minute++) {
      for (const pod of story.idle().filter((each) => !hinted.has(each))) {
        hinted.add(pod);
        story.cluster.interrupt(pod.name, "rebalance");
      }
      await story.runFor("1m");
      expect(story.idle().length).toBeGreaterThanOrEqual(2);
    }
    expect(hinted.size).toBe(4);
    for (const pod of first) expect(story.ending(pod)).toMatchObject({ kind: "retired", cause: "doomed" });
    story.expectClean({ pools: { linux: { launched: 4, idle: 2, faults: 0 } } });
  });
});
