import { describe, expect, it } from "vitest";
import { SetStory } from "../../support/set-story.ts";
import { namesOf, Story } from "../../support/story.ts";

describe.each([
  ["shows which runners are busy", false],
  ["shows busy runners as idle", true],
])("when GitHub %s", (_how, hidesBusy) => {
  const begin = (pool) => {
    const story = new Story({ linux: pool });
    if (hidesBusy) story.github.impose("hide-busy");
    return story;
  };

  it("a lost table is rebuilt under running jobs, and none is killed", async () => {
    const story = begin({ minRunners: 2 });
    const jobs = story.queue({ count: 4, runs: "20m" });
    await story.warm();
    const running = jobs.map(({ runnerName }) => runnerName);
    story.ledger.replaceAll([]);
    await story.runFor("10m");
    expect(jobs.map(({ status }) => status)).toEqual(Array(4).fill("in_progress"));
    expect([...story.rows().runners.keys()]).toEqual(expect.arrayContaining(running));
    expect(story.idle()).toHaveLength(2);
    await story.runFor("15m");
    story.expectClean({ jobs: { succeeded: 4 }, pools: { linux: { idle: 2, faults: 0 } } });
  });

  it("jobs that were queued when the table was lost still run", async () => {
    const story = begin({ maxRunners: 2 });
    story.queue({ count: 5, runs: "4m" });
    await story.runFor("2m");
    expect(story.holds()).toEqual(["at-maximum"]);
    story.ledger.replaceAll([]);
    await story.runFor("25m");
    story.expectClean({ jobs: { succeeded: 5 }, pools: { linux: { idle: 0, faults: 0 } } });
  });

  it("a restored table, whose rows are of idle and bygone runners, kills no job", async () => {
    const story = begin({ minRunners: 3 });
    const { pod: bygone } = await story.working({ runs: "4m" });
    const spares = await story.warm();
    const backup = story.ledger.items();
    const jobs = story.queue({ count: 5, runs: "25m" });
    await story.runFor("8m");
    expect(bygone.gone).toBe(true);
    expect(jobs.map(({ runnerName }) => runnerName)).toEqual(expect.arrayContaining(namesOf(spares)));

    story.ledger.replaceAll(backup);
    await story.runFor("12m");
    expect(jobs.map(({ status }) => status)).toEqual(Array(5).fill("in_progress"));
    expect(story.idle()).toHaveLength(3);
    await story.runFor("15m");
    expect(story.rows().runners.size).toBe(3);
    expect(story.rows().jobs.size).toBe(0);
    story.expectClean({ jobs: { succeeded: 6 }, pools: { linux: { idle: 3, faults: 0 } } });
  });
});

it("removes the dead registrations of a removed pool whose name was lost with the table", async () => {
  const story = new Story({ linux: {}, old: { minRunners: 2 } });
  const pods = await story.warm("old");
  await story.pastAudit();
  story.deploy({ pools: { linux: {} } });
  for (const { name } of pods) story.cluster.interrupt(name, "delete");
  story.ledger.replaceAll([]);
  await story.runFor("10s");
  expect(story.runners.leaks()).toHaveLength(2);
  await story.runFor("25m");
  story.expectClean();
  expect(
    story.ledger
      .items()
      .filter(({ pk, sk }) => pk === "pool#_orphans" || (pk === "pools" && sk === "_orphans")),
  ).toEqual([]);
});

it("counts no fault for a runner that did its job after the copy that is restored, with the API server down", async () => {
  const story = await new SetStory({ failureLimit: 1 }, {}, { world: { nodeKeep: "20m" } }).opened();
  let backup = null;
  story.respond = (request, answer) => {
    if (request.url.includes("generatejitconfig")) backup ??= story.ledger.items();
    return answer();
  };
  const { job, pod } = await story.working({ runs: "20s" });
  story.apply({ kubernetes: "outage", for: "4m" });
  await story.until(() => job.status === "completed");
  await story.runFor("70s");
  story.ledger.replaceAll(backup);
  await story.runFor("12m");
  expect(story.ending(pod).kind).not.toBe("fault");
  story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { faults: 0 } } });
});
