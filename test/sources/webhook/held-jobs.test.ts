import { describe, expect, it } from "vitest";
import { SECOND } from "../../../lib/core/util/time.ts";
import { Story } from "../../support/story.ts";

const running = (jobs) => jobs.filter(({ status }) => status === "in_progress");
const SOON = 25 * SECOND;

describe.each(["queued", "pending"])("jobs that GitHub holds back, and that read as %s,", (heldJobStatus) => {
  const begin = (pools = { linux: {} }) => new Story(pools, { quirks: { heldJobStatus } });

  it("keep no runners, go to no other pool, and each start as soon as the matrix has room", async () => {
    const story = begin({ linux: {}, large: { labels: ["linux"] } });
    const jobs = story.queue({ count: 7, runs: "14m", oneRun: true, maxParallel: 2 });
    await story.runFor("13m");
    expect(story.runners.live("linux")).toHaveLength(2);
    expect(story.holds()).toEqual(["jobs-held-back"]);
    expect(story.rows().state.concerns).toEqual({});
    const { length } = story.launched;

    await story.runFor("7m");
    expect(running(jobs)).toEqual(jobs.slice(2, 4));
    expect(jobs[3].startedAt - jobs[1].completedAt).toBeLessThan(SOON);
    expect(story.runners.live("linux")).toHaveLength(2);
    expect(story.launched.length - length).toBeLessThanOrEqual(4);
    expect(story.result().pools.large.launched).toBe(0);
  });

  it.each([
    ["the same job of an earlier run", {}],
    ["a job of another pool", { labels: ["mac"], name: "package" }],
    ["a job on a hosted runner", { labels: ["ubuntu-latest"], hosted: true, name: "package" }],
  ])("start when %s leaves their concurrency group", async (_, holder) => {
    const story = begin({ linux: {}, mac: {} });
    const [first] = story.queue({ runs: "13m", concurrencyGroup: "deploy", ...holder });
    const [second] = story.queue({ count: 3, concurrencyGroup: "deploy" });
    await story.runFor("770s");
    expect(story.idle()).toEqual([]);
    await story.runFor("1m");
    expect(second.startedAt - first.completedAt).toBeLessThan(SOON);
    await story.until(() => story.result().jobs.succeeded === 4, "4m");
  });
});

describe("parked jobs", () => {
  it("are worth one runner in all, however many other jobs end in their repository", async () => {
    const story = new Story();
    story.queue({ count: 5, unroutable: true });
    await story.runFor("13m");
    const { length } = story.launched;
    story.queue({ count: 10, runs: "5s", labels: ["ubuntu-latest"], hosted: true, name: "lint" });
    await story.runFor("5m");
    expect(story.launched).toHaveLength(length + 1);
    expect(story.cluster.pods).toEqual([]);
  });

  it("get more runners once one of them has started", async () => {
    const story = new Story(undefined, { world: { groups: { Default: ["acme/other"] } } });
    story.github.withhold("group-access");
    const jobs = story.queue({ count: 8, runs: "20m" });
    await story.runFor("13m");
    story.github.putRunnerGroup({ name: "Default", repositories: ["app"] });
    await story.until(() => running(jobs).length > 0, "15m");
    await story.until(() => running(jobs).length === 8, "80s");
  });
});

it("does not park a job that one runner passed over while it was held back, and a deaf one afterwards", async () => {
  const story = new Story(undefined, { quirks: { heldJobStatus: "queued" } });
  const [first, second] = story.queue({ count: 2, runs: "6m", oneRun: true, maxParallel: 1 });
  await story.until(
    () => story.launched.length === 3 && story.github.registration(story.launched[2].name),
    "6m",
  );
  story.github.deafen(story.launched[2].name);
  await story.until(() => second.startedAt, "30m");
  expect(second.startedAt - first.completedAt).toBeLessThan(8 * 60 * SECOND);
});
