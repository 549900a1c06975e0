import { describe, expect, it } from "vitest";
import { asSet, CREATE_SET, SetStory } from "../../support/set-story.ts";
import { Story } from "../../support/story.ts";

describe.each(["webhook", "scale-set"])("a %s pool with runsOn", (source) => {
  it("serves that label, and not its own name", async () => {
    const story = new Story({ linux: { source, runsOn: "builder" } });
    await story.runFor("70s");
    const [byName] = story.queue({ labels: ["linux"] });
    await story.working({ labels: ["builder"] });
    expect([byName.status, story.launched.length]).toEqual(["queued", 1]);
  });

  it("shares it with a pool in another repository", async () => {
    const inRepository = (name) => ({
      source,
      runsOn: "builder",
      github: { url: `https://github.com/acme/${name}` },
    });
    const story = new Story({ shop: inRepository("shop"), blog: inRepository("blog") });
    await story.runFor("70s");
    for (const repository of ["shop", "blog"]) {
      const { job } = await story.working({ labels: ["builder"], repository });
      expect(job.runnerName).toMatch(new RegExp(`^${repository}-`));
    }
    await story.runFor("3m");
    story.expectClean({ jobs: { succeeded: 2 } });
  });
});

describe("a scale set", () => {
  it("of one name is adopted in each of two runner groups and clusters, and either serves the jobs", async () => {
    const inGroup = (name) =>
      asSet({ runsOn: "linux", adoptScaleSet: true, runnerGroup: name, cluster: name, maxRunners: 1 });
    const story = new Story({ east: inGroup("east"), west: inGroup("west") });
    const ids = ["east", "west"].map((group) => {
      story.github.addRunnerGroup({ name: group, allowsPublicRepositories: false });
      return story.github.scaleSets.plant({ name: "linux", group, foreign: false });
    });
    await story.runFor("70s");
    const jobs = story.queue({ count: 2, runs: "5m" });
    await story.until(() => jobs.every(({ runnerName }) => runnerName));
    expect(jobs.map(({ runnerName }) => runnerName.split("-")[0]).sort()).toEqual(["east", "west"]);
    expect(story.github.scaleSets.list().map(({ id }) => id)).toEqual(ids);
  });

  it("cannot be shared by two pools", () => {
    expect(
      () => new Story({ linux: asSet(), other: asSet({ runsOn: "Linux", runnerGroup: "Default" }) }),
    ).toThrow(/pools.other: would poll the same scale set, Linux, as the pool linux/);
  });

  it("is renamed with its pool's runsOn", async () => {
    const story = await new SetStory().opened();
    const [{ id }] = story.sets;
    story.deploy({ pools: { linux: asSet({ runsOn: "builder" }) } });
    await story.working({ labels: ["builder"] });
    expect(story.sets).toMatchObject([{ id, name: "builder" }]);
  });

  it("is left for the one that already has the new runsOn", async () => {
    const story = await new SetStory().opened();
    const id = story.github.scaleSets.plant({ name: "builder", foreign: false });
    story.deploy({ pools: { linux: asSet({ runsOn: "builder", adoptScaleSet: true }) } });
    await story.working({ labels: ["builder"] });
    expect(story.record).toMatchObject({ id, origin: "adopted" });
  });

  it("stays with a pool that is renamed and keeps its runsOn, and no job is lost", async () => {
    const story = await new SetStory().opened();
    story.schedule([{ at: "0s", every: "1m", until: "24m", jobs: { labels: ["linux"], runs: "50s" } }]);
    story.deploy({ pools: { east: asSet({ runsOn: "linux" }) } });
    await story.runFor("25m");
    await story.drained();
    expect([story.sent(CREATE_SET).length, story.sets.length, story.record]).toEqual([1, 1, undefined]);
    story.expectClean({ jobs: { succeeded: 25 } });
  });
});
