import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../lib/core/util/time.ts";
import { waitFigures } from "../../lib/sandbox/result.ts";
import { missedExpectations } from "../../lib/sandbox/scenario/expectations.ts";
import { missInWords } from "../../lib/sandbox/scenario/report.ts";
import { parseScenario } from "../../lib/sandbox/scenario/scenario.ts";
import { Story } from "../support/story.ts";

/** From here on no handler gets a call through, so only the sandbox acts. */
function stopRollcall(story) {
  story.host.calls.interfere = () => ({ kind: "kill", when: "before" });
}

describe("a result", () => {
  it("takes percentiles by rank, over the jobs that started", () => {
    const jobs = Array.from({ length: 40 }, (_, index) => ({
      queuedAt: 0,
      startedAt: (40 - index) * SECOND,
    }));
    expect(waitFigures([...jobs, { queuedAt: 0 }])).toEqual({
      waitMean: 20.5,
      waitP50: 20,
      waitP95: 38,
      waitMax: 40,
    });
    expect(waitFigures([])).toEqual({ waitMean: 0, waitP50: 0, waitP95: 0, waitMax: 0 });
  });

  it("gives each pool its own waits, job minutes and node minutes", async () => {
    const story = new Story(
      { linux: {}, warm: { minRunners: 1, maxRunners: 1 } },
      { world: { nodeStart: "1m", nodeKeep: "5m" } },
    );
    await story.warm("warm");
    story.queue({ runs: "4m" });
    story.queue({ runs: "30m", labels: ["warm"] });
    await story.runFor("15m");
    const { linux, warm } = story.result().pools;
    expect(linux).toMatchObject({ jobMinutes: 4, waitP95: linux.waitMean, reclaims: 0 });
    expect(linux.waitMean).toBeGreaterThan(60 + 10 + 5 + 2);
    expect(linux.waitMean).toBeLessThan(80);
    expect(linux.nodeMinutes).toBeCloseTo(1 + 20 / 60 + 4 + 5, 1);
    expect(warm).toMatchObject({ waitMean: 2, jobMinutes: 14.967 });
  });

  it.each(["spot-karpenter", "spot-undrained"])(
    "counts a job as lost to %s when it dies, ten minutes before GitHub fails it",
    async (how) => {
      const story = new Story();
      const { job, pod } = await story.working({ runs: "1h" });
      story.apply({ interrupt: { pool: "linux", how, count: 3 } });
      const diesAt = pod.node.warnedAt + 2 * MINUTE;
      await story.runFor("2m");
      expect(story.result().jobs).toMatchObject({ lost: 1, failed: 0 });
      await story.runFor("11m");
      const { jobs, pools } = story.result();
      expect([job.completedAt, jobs.lost, jobs.failed, pools.linux.reclaims]).toEqual([
        diesAt + 10 * MINUTE,
        1,
        1,
        1,
      ]);
      expect(pools.linux.jobMinutes).toBeCloseTo((diesAt - job.startedAt) / MINUTE);
    },
  );

  it("counts a lost attempt whose re-run succeeds, and no job that ran out of memory", async () => {
    const story = new Story({ linux: { rerunInterrupted: true } });
    await story.working({ runs: "2m" });
    story.apply({ interrupt: { pool: "linux", how: "drain" } });
    story.queue({ ends: "oom", workflow: "Other" });
    await story.runFor("15m");
    expect(story.result().jobs).toMatchObject({ succeeded: 1, failed: 1, reruns: 1, lost: 1 });
  });

  it.each([
    ["spot-undrained", "3s", 0],
    ["spot-undrained", "4s", 1],
    ["autoscaler-taint", "4s", 1],
    ["rebalance", "4s", 0],
  ])(
    "after %s, with a job queued %s later and taken in 2 s, has %i started after a warning",
    async (how, delay, late) => {
      const story = new Story({ linux: { minRunners: 1 } });
      await story.warm();
      stopRollcall(story);
      story.apply({ interrupt: { pool: "linux", how } });
      await story.runFor(delay);
      await story.working();
      expect(story.result().startedAfterWarning).toBe(late);
    },
  );

  it("has a hold's message once, however often it was raised, and only for its pool", async () => {
    const story = new Story({ linux: { maxRunners: 1 }, other: {} });
    for (const _ of [1, 2]) {
      story.queue({ count: 2, runs: "2m" });
      await story.runFor("8m");
    }
    const raised = story.logs.filter(({ level, fields }) => level === "warn" && fields.hold);
    const { linux, other } = story.result().pools;
    expect(raised).toHaveLength(2);
    expect([linux.said, other.said]).toEqual([[raised[0].message], []]);
  });
});

describe("an expectation of text", () => {
  const expecting = (line) =>
    parseScenario(`config: { pools: { linux: {} } }\nduration: 1m\nexpect:\n  ${line}`, "s.yaml").expect;
  const misses = (text) =>
    missedExpectations(expecting(`pools.linux.said: { contains: ${text} }`), {
      pools: { linux: { said: ["No node", "Refused with 403"] } },
    }).map(missInWords);

  it("is met by any one text of the list", () => {
    expect([misses("node"), misses("403")]).toEqual([[], []]);
    expect(misses("quota")).toEqual([
      'pools.linux.said: expected a text that contains "quota", got ["No node","Refused with 403"]',
    ]);
  });

  it.each([
    ["pools.linux.said: 1", "takes { contains: TEXT }"],
    ["pools.linux.said: quota", "{ contains: TEXT }"],
    ['pools.linux.said: { contains: "" }', "needs some text"],
    ["pools.linux.said: { contains: a, max: 1 }", "not both"],
    ["leaked: { contains: a }", "must be a number or a range"],
  ])("refuses %s", (line, mistake) => {
    expect(() => expecting(line)).toThrow(mistake);
  });
});
