import { describe, expect, it } from "vitest";
import { warnings } from "../../../lib/config/warnings.ts";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { DEREGISTER, namesOf, READ_JOB, Story, waitOf, whenTheLotFalls } from "../../support/story.ts";

describe("counting jobs against runners", () => {
  it("launches again when another job takes the runner that a job prompted", async () => {
    const { story, heard } = await whenTheLotFalls(async (seed) => {
      const story = new Story(undefined, { seed });
      await story.pastAudit();
      const [unheard] = story.queueUnheard({ runs: "10m" });
      const [heard] = story.queue();
      await story.runFor("10s");
      expect(story.launched).toHaveLength(1);
      await story.until(() => unheard.startedAt || heard.startedAt);
      return unheard.startedAt && { story, heard };
    });
    await story.runFor("12m");
    expect(waitOf(heard)).toBeLessThan(45 * SECOND);
    story.expectClean({ jobs: { succeeded: 2 }, pools: { linux: { launched: 2 } } });
  });

  it("serves jobs above the maximum as slots free up", async () => {
    const story = new Story({ linux: { maxRunners: 2 } });
    await story.working({ count: 2, runs: "3m" });
    story.queue({ count: 5 });
    await story.runFor("1m");
    story.expectHold("at-maximum", /maxRunners \(2\).* 5 jobs/);
    await story.runFor("8m");
    story.expectClean({ jobs: { succeeded: 7 }, pools: { linux: { launched: 7, peak: 2 } } });
    expect(story.holds()).toEqual([]);
  });

  it("launches nothing for jobs cancelled at the maximum, even when their queued events come late", async () => {
    const story = new Story({ linux: { maxRunners: 5 } });
    await story.working({ count: 5, runs: "3m" });
    const cancelled = story.queue({ count: 30, cancelAfter: MINUTE });
    await story.runFor("30s");
    expect(story.holds()).toEqual(["at-maximum"]);
    await story.runFor("3m");
    const late = Promise.all(cancelled.map((job) => story.tell("queued", job)));
    await story.runFor("5m");
    expect(Math.max(...(await late))).toBeLessThan(300);
    story.expectClean({ jobs: { succeeded: 5, cancelled: 30 }, pools: { linux: { launched: 5 } } });
  });

  it("retires whichever runner is spare after a cancellation, not the one that the job prompted", async () => {
    const story = new Story();
    story.queue({ unroutable: true, cancelAfter: 30 * SECOND });
    await story.runFor("10s");
    const { pod } = await story.working({ runs: "10m" });
    await story.runFor("6m");
    const [first, second] = story.launched;
    expect(pod).toBe(first);
    expect(story.ending(second)).toMatchObject({ kind: "retired", cause: "surplus" });
    await story.runFor("5m");
    story.expectClean({ jobs: { succeeded: 1, cancelled: 1 } });
  });
});

describe("a job that waits for approval", () => {
  it("is no demand while it waits, and gets one runner when it is queued again", async () => {
    const story = new Story();
    const [job] = story.queue({ approveAfter: 10 * MINUTE });
    await story.runFor("9m");
    expect(story.rows().jobs.get(job.id).status).toBe("waiting");
    expect(story.runners.live("linux")).toEqual([]);
    const before = story.launched.length;
    await story.runFor("5m");
    expect(story.launched.length - before).toBe(1);
    expect(waitOf(job)).toBeLessThan(30 * SECOND);
    story.expectClean({ jobs: { succeeded: 1 } });
  });

  it("is read from GitHub when its waiting event arrives after both queued events", async () => {
    const story = new Story({ linux: { maxRunners: 1 } });
    await story.working({ runs: "90s" });
    await story.pastAudit();
    const lift = story.github.impose("drop-webhooks");
    const [job] = story.queue({ approveAfter: SECOND });
    await story.runFor("2s");
    lift();
    for (const action of ["queued", "queued", "waiting"]) {
      void story.tell(action, job);
      await story.runFor(200);
    }
    await story.runFor("3s");
    expect(story.sent(READ_JOB, 200)).toHaveLength(1);
    expect(story.rows().jobs.get(job.id).status).toBe("queued");
    await story.runFor("4m");
    story.expectClean({ jobs: { succeeded: 2 } });
  });

  it("is read again and again, so that an approval that nobody reports still starts it", async () => {
    const story = new Story();
    const [job] = story.queue({ approveAfter: 20 * MINUTE });
    await story.runFor("1m");
    story.github.impose("drop-webhooks");
    const reads = story.sent(READ_JOB).length;
    await story.runFor("18m");
    expect(job.status).toBe("waiting");
    expect(story.sent(READ_JOB).length - reads).toBeGreaterThanOrEqual(2);
    await story.until(() => job.conclusion === "success", "18m");
  });
});

describe("a completed event", () => {
  it("ends only its own job when a re-run brings five of them with one queued event", async () => {
    const story = new Story();
    await story.pastAudit();
    const [job] = story.queue();
    const passed = [1, 2, 3, 4, 5].map((offset) =>
      story.tell("completed", job, { id: job.id + offset, conclusion: "success" }),
    );
    await story.runFor("3m");
    expect(await Promise.all(passed)).toEqual(Array(5).fill(202));
    expect(waitOf(job)).toBeLessThan(30 * SECOND);
    story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { launched: 1 } } });
  });

  it("frees nothing when it has no labels or never had a runner", async () => {
    const story = new Story({ linux: { minRunners: 2 } });
    const { job } = await story.working({ runs: "20m" });
    await story.warm();
    const before = namesOf(story.runners.live("linux"));
    const check = { conclusion: "success", runner_id: null, runner_name: null };
    const unlabelled = story.tell("completed", job, { ...check, id: job.id + 1, labels: [] });
    const runnerless = story.tell("completed", job, { ...check, id: job.id + 2 });
    await story.runFor("5m");
    expect([await unlabelled, await runnerless]).toEqual([200, 202]);
    expect(namesOf(story.runners.live("linux"))).toEqual(before);
    expect(story.sent(DEREGISTER)).toEqual([]);
  });
});

describe("labels", () => {
  it("match without regard to case", async () => {
    const story = new Story({ build: { labels: ["Linux"] } });
    story.queue({ labels: ["linux"] });
    story.queue({ labels: ["BUILD", "LINUX"] });
    await story.runFor("2m");
    story.expectClean({ jobs: { succeeded: 2 }, pools: { build: { launched: 2 } } });
  });

  it("match when they are a subset of exactly those that runners are registered with", async () => {
    const story = new Story({ bare: { minRunners: 1 }, gpu: { labels: ["self-hosted", "linux", "x64"] } });
    await story.warm("bare");
    const [unmatched] = story.queue({ labels: ["bare", "self-hosted", "linux"] });
    await story.working({ labels: ["gpu", "self-hosted", "linux"] });
    expect(story.github.registrations.map(({ labels }) => labels.join()).sort()).toEqual([
      "bare",
      "gpu,self-hosted,linux,x64",
    ]);
    await story.runFor("3m");
    expect(unmatched.status).toBe("queued");
    expect(story.result().pools).toMatchObject({ bare: { launched: 1 }, gpu: { launched: 1 } });
  });

  it("that overlap are warned of, and a large job gets another runner when a small one takes its own", async () => {
    const pools = { small: { labels: ["linux"] }, large: { labels: ["linux", "big"] } };
    const { story, large } = await whenTheLotFalls(async (seed) => {
      const story = new Story(pools, { seed });
      await story.pastAudit();
      const mend = story.breakPods("unschedulable", "small");
      const [small] = story.queue({ runs: "5m" });
      const [large] = story.queue({ labels: ["big"] });
      await story.until(() => small.startedAt || large.startedAt);
      mend();
      return small.runnerName?.startsWith("large-") && { story, large };
    });
    await story.runFor("10m");
    expect(waitOf(large)).toBeLessThan(45 * SECOND);
    story.expectClean({ jobs: { succeeded: 2 }, pools: { small: { idle: 0 }, large: { launched: 2 } } });
    expect(warnings(story.host.deployment.pools)).toEqual([
      expect.stringMatching(/pools\.small: runners of large can take its jobs/),
    ]);
  });
});

describe("a job whose webhooks go missing", () => {
  it.each([
    ["failed", "lose-webhooks", "2m"],
    ["was never attempted", "drop-webhooks", "6m"],
  ])("gets a pod when its delivery %s", async (_how, condition, within) => {
    const story = new Story();
    await story.working();
    await story.runFor("3m");
    await story.pastAudit();
    const lift = story.github.impose(condition);
    story.queue();
    lift();
    await story.runFor("10s");
    expect(story.launched).toHaveLength(1);
    await story.until(() => story.launched.length === 2, within);
    await story.runFor("2m");
    story.expectClean({ jobs: { succeeded: 2 } });
  });

  it("has a record that expires, and that is closed once GitHub says that the job is over", async () => {
    const story = new Story();
    story.breakPods("unschedulable");
    const [job] = story.queue({ cancelAfter: MINUTE });
    await story.runFor("10s");
    story.github.impose("drop-webhooks");
    await story.runFor("55s");
    expect(job.conclusion).toBe("cancelled");
    expect(story.rows().jobs.get(job.id).status).toBe("queued");
    expect(story.ledger.items().find(({ sk }) => sk === `job#${job.id}`).ttl).toBeGreaterThan(
      story.now / 1000,
    );
    await story.runFor("15m");
    expect(story.rows().jobs.size).toBe(0);
    expect(story.cluster.pods).toEqual([]);
  });
});
