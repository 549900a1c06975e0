import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { CREATE_POD, Story, waitOf } from "../../support/story.ts";

describe("the start deadline", () => {
  it.each([
    ["five and a half", "221s", "110s"],
    ["fourteen", "12m", "2m"],
  ])(
    "lets a Windows runner take %s minutes, and launches no second one",
    async (_minutes, podStart, connect) => {
      const template = { spec: { nodeSelector: { "kubernetes.io/os": "windows" } } };
      const pools = { windows: { template }, linux: { startTimeout: "3m" } };
      const story = new Story(pools, { world: { podStart, connect } });
      const [job] = story.queue({ labels: ["windows"] });
      story.queue();
      await story.until(() => job.conclusion === "success", "17m");
      expect(waitOf(job)).toBeGreaterThan(5.5 * MINUTE);
      expect(story.result().pools.windows).toMatchObject({ launched: 1, faults: 0 });
      expect(story.endings("linux")).toContainEqual(expect.objectContaining({ cause: "start-timeout" }));
    },
  );

  it("replaces the one runner in five that never comes online", async () => {
    const story = new Story();
    let pods = 0;
    story.cluster.breakPods(() => ++pods % 5 === 0, "hang");
    const jobs = story.queue({ count: 10 });
    await story.runFor("9m");
    expect(jobs.filter(({ status }) => status === "queued")).toHaveLength(2);
    await story.runFor("6m");
    expect(story.endings().filter(({ cause }) => cause === "start-timeout")).toHaveLength(2);
    story.expectClean({ jobs: { succeeded: 10 }, pools: { linux: { launched: 12, pausedSeconds: 0 } } });
  });

  it("counts a bad node once, and keeps the replacements off it", async () => {
    const story = new Story({ linux: { failureLimit: 2 } }, { world: { podsPerNode: 4 } });
    story.breakPods("bad-node");
    story.queue({ count: 3 });
    await story.runFor("9m");
    const [{ node }] = story.launched;
    expect(story.launched.map((pod) => pod.node)).toEqual([node, node, node]);
    await story.runFor("2m");
    await story.until(() => story.result().jobs.succeeded === 3);
    await story.runFor("2m");
    expect(story.endings().filter(({ cause }) => cause === "start-timeout")).toHaveLength(3);
    expect(story.launched.slice(3).map((pod) => pod.node === node)).toEqual([false, false, false]);
    expect(story.logs.filter(({ fields }) => ["paused", "backing-off"].includes(fields.hold))).toEqual([]);
    story.expectClean();
  });
});

describe("a pod that is held back", () => {
  it("by a full quota keeps its job's demand, is retried at a pace, and starts when there is room", async () => {
    const story = new Story({ linux: { failureLimit: 1 } });
    const mend = story.breakPods("quota");
    const [job] = story.queue();
    await story.runFor("20m");
    story.expectHold("quota-full", /quota is full/);
    expect(story.sent(CREATE_POD, 403).length).toBeGreaterThan(10);
    expect(story.sent(CREATE_POD, 403).length).toBeLessThan(50);
    mend();
    await story.until(() => job.status === "in_progress", "1m");
    expect(story.holds()).toEqual([]);
    expect(story.result().pools.linux).toMatchObject({ faults: 0, pausedSeconds: 0 });
  });

  it.each([
    ["rbac-denied", "cluster-forbidden", /lacks rights/],
    ["refused", "paused", /refused the pod/],
  ])("by another 403 (%s) is not taken for a full quota", async (how, code, words) => {
    const story = new Story({ linux: { failureLimit: 1 } });
    story.breakPods(how);
    story.queue();
    await story.runFor("3m");
    expect(story.sent(CREATE_POD, 403)).not.toEqual([]);
    story.expectHold(code, words);
    expect(story.holds()).not.toContain("quota-full");
  });

  it("by a throttling registry is reported and is no fault, however long that lasts", async () => {
    const story = new Story({ linux: { failureLimit: 1 } });
    const mend = story.breakPods("throttled-registry");
    story.queue({ count: 3 });
    await story.runFor("27m");
    story.expectHold("registry-unavailable", /registry is throttling.*429/);
    expect(story.launched.length).toBeLessThanOrEqual(9);
    mend();
    await story.runFor("4m");
    story.expectClean({ jobs: { succeeded: 3 }, pools: { linux: { faults: 0, pausedSeconds: 0 } } });
  });
});

describe("a runner version that GitHub no longer accepts", () => {
  const image = "ghcr.io/actions/actions-runner:2.300.0";
  const outdatedPool = async () => {
    const story = new Story({ linux: { template: { spec: { containers: [{ name: "runner", image }] } } } });
    story.breakPods("outdated");
    story.queue({ count: 5 });
    await story.runFor("15m");
    return story;
  };

  it("is named as the cause, and the pool backs off and pauses", async () => {
    const story = await outdatedPool();
    story.expectHold("paused", /no longer accepts this version/);
    expect(new Set(story.endings().map(({ cause }) => cause))).toEqual(new Set(["outdated-version"]));
    const lately = story.launched.filter(({ createdAt }) => createdAt > story.now - 10 * MINUTE);
    expect(lately.length).toBeLessThanOrEqual(4);
  });

  it("is reported with the image that has it", async () => {
    (await outdatedPool()).expectHold("paused", new RegExp(image));
  });
});

describe("churn", () => {
  it("holds a queued job back by ten seconds at most", async () => {
    const story = new Story();
    const stop = story.cluster.onChange(({ kind, pod }) => {
      if (kind === "pod-created")
        story.scheduler.after(SECOND, () => story.cluster.interrupt(pod.name, "delete"));
    });
    await story.pastAudit();
    const [job] = story.queue();
    await story.runFor("4m");
    expect(story.holds()).toContain("churn");
    expect(story.launched.length).toBeLessThan(30);
    stop();
    await story.until(() => job.status === "in_progress", "30s");
  });

  it("is paced and reported, never pauses the pool, and ends with its cause", async () => {
    const story = new Story({ linux: { minRunners: 2, failureLimit: 1 } });
    const mend = story.breakPods("kubelet-refuses");
    // With an audit every 5 s, only the pace can keep the rounds of two apart.
    for (let at = 0; at < 10 * MINUTE; at += 5 * SECOND)
      story.scheduler.after(at, () => void story.host.audit());
    await story.runFor("10m");
    story.expectHold("churn", /keep ending without a job.*node refused it/);
    const lately = story.launched.filter(({ createdAt }) => createdAt > story.now - 5 * MINUTE);
    expect(lately.length).toBeGreaterThanOrEqual(4);
    const gaps = lately.slice(2).map(({ createdAt }, index) => createdAt - lately[index].createdAt);
    expect(Math.min(...gaps)).toBeGreaterThan(15 * SECOND);
    expect(Math.max(...gaps)).toBeLessThan(65 * SECOND);
    mend();
    await story.runFor("2m");
    await story.warm();
    expect(story.holds()).toEqual([]);
    story.expectClean({ pools: { linux: { faults: 0, pausedSeconds: 0 } } });
  });
});
