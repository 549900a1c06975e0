import { describe, expect, it } from "vitest";
import { MINUTE } from "../../../lib/core/util/time.ts";
import { asSet, CHANGE_SET, CREATE_SET, OPEN_SESSION, SetStory } from "../../support/set-story.ts";
import { lineOf, refusal } from "../../support/story.ts";

/** With the time that each takes. A removed pool is kept for 15 minutes before it drains. */
const DEPARTURES = [
  ["is removed", { other: {} }, "17m"],
  ["changes to webhooks", { linux: {} }, "6m"],
];

describe("a set that Rollcall created", () => {
  it("follows the pool's labels and runner group", async () => {
    const story = await new SetStory({ labels: ["old"] }).opened();
    const [{ id }] = story.sets;
    story.github.addRunnerGroup({ name: "builds", allowsPublicRepositories: false });
    story.deploy({ pools: { linux: asSet({ labels: ["gpu"], runnerGroup: "builds" }) } });
    await story.working({ labels: ["gpu"] });
    expect(story.sets).toMatchObject([
      { id, group: "builds", labels: ["linux", "gpu", expect.stringMatching(/^rollcall-/)] },
    ]);
    expect(story.sent(CHANGE_SET)).toHaveLength(1);
  });

  it("is said to lack the labels that GitHub did not store", async () => {
    const story = await new SetStory({ labels: ["gpu"] }, { keepsFirstLabelOnly: true }).opened();
    await story.runFor("70s");
    story.expectHold("labels-dropped", /the labels gpu,/);
  });

  it("is made again when it is deleted, with new spares, and no job is lost", async () => {
    const story = await new SetStory({ minRunners: 1, failureLimit: 1 }).opened();
    await story.working({ runs: "2m" });
    await story.until(() => story.idle().length === 1);
    const [{ id }] = story.sets;
    story.github.scaleSets.delete(id);
    await story.working();
    await story.drained();
    await story.runFor("7m");
    expect(story.sets).toHaveLength(1);
    expect(story.sets[0].id).not.toBe(id);
    story.expectClean({ jobs: { succeeded: 2 }, pools: { linux: { idle: 1, faults: 0 } } });
  });

  it.each([
    ["created", false],
    ["adopted", true],
  ])(
    "is not made twice when the reply to its creation is lost, and counts as %s (mark dropped: %s)",
    async (origin, keepsFirstLabelOnly) => {
      const story = new SetStory({}, { keepsFirstLabelOnly });
      const struck = story.once(CREATE_SET, { when: "after", kind: "kill" });
      await story.opened();
      expect([struck(), story.sent(CREATE_SET).length, story.record.origin]).toEqual([true, 1, origin]);
    },
  );

  it.each([
    ["the table", false],
    ["the table and the listener", true],
  ])("is still known for ours after the loss of %s", async (_, killsListener) => {
    const story = await new SetStory().opened();
    await story.working({ runs: "3m" });
    if (killsListener) await story.until(story.once(() => true, { when: "before", kind: "kill" }));
    story.ledger.replaceAll([]);
    story.queue();
    await story.drained();
    expect(story.sent(CREATE_SET)).toHaveLength(1);
    expect(story.record).toMatchObject({ origin: "created", id: story.sets[0].id });
    story.expectClean({ jobs: { succeeded: 2 }, pools: { linux: { faults: 0 } } });
  });

  it.each(DEPARTURES)("is deleted after its last job when the pool %s", async (_, pools, takes) => {
    const story = await new SetStory({ minRunners: 1 }).opened();
    const { job } = await story.working({ runs: "3m" });
    story.deploy({ pools });
    await story.runFor("2m");
    expect([job.status, story.sets.length]).toEqual(["in_progress", 1]);
    await story.until(() => story.sets.length === 0, takes);
    await story.runFor("2m");
    expect([story.sets, story.record]).toEqual([[], undefined]);
    story.expectClean({ jobs: { succeeded: 1 } });
  });

  it.each([
    ["refuses to for five minutes", CHANGE_SET, () => refusal(409, "A job is still running")],
    ["loses its answers for five minutes", OPEN_SESSION, (answer) => answer() && refusal(500, "")],
  ])("is deleted in the end when GitHub %s", async (_, call, respond) => {
    const story = await new SetStory().opened();
    story.deploy({ pools: { linux: {} } });
    await story.until(() => !story.sets[0].session, "4m");
    const until = story.now + 5 * MINUTE;
    story.respond = (request, answer) =>
      story.now < until && call.test(lineOf(request)) ? respond(answer) : answer();
    await story.until(() => story.record === undefined, "15m");
    expect(story.sets).toEqual([]);
  });

  it("is made once, though the listener has the pool's new source before the reconciler does", async () => {
    const story = new SetStory({ source: "webhook" });
    await story.runFor("2m");
    story.deploy({ pools: { linux: asSet() } }, ["listener"]);
    await story.runFor("3m");
    expect([story.sent(CREATE_SET).length, story.sets.length]).toEqual([1, 1]);
  });
});

describe("a set that someone else created", () => {
  it("is not touched without adoptScaleSet, even when the pool goes", async () => {
    const story = new SetStory({ minRunners: 1, labels: ["gpu"] });
    story.github.scaleSets.plant({ name: "linux" });
    const before = story.sets;
    await story.runFor("3m");
    story.expectHold("scale-set-foreign", /Set adoptScaleSet: true/);
    story.deploy({ pools: { other: {} } });
    await story.runFor("17m");
    expect([story.sets, story.launched, story.record]).toEqual([before, [], undefined]);
    story.expectClean();
  });

  it.each(DEPARTURES)("is used once adopted, and stays when the pool %s", async (_, pools, takes) => {
    const story = new SetStory({ adoptScaleSet: true });
    const id = story.github.scaleSets.plant({ name: "linux", foreign: false });
    await story.working();
    story.deploy({ pools });
    await story.runFor(takes);
    expect(story.sets).toMatchObject([{ id, labels: ["linux"], session: undefined }]);
    expect([story.record, story.sent(CHANGE_SET)]).toEqual([undefined, []]);
    story.expectClean({ jobs: { succeeded: 1 } });
  });
});

it.each([1, 2])("a change from webhooks to a scale set and back loses no job (seed %i)", async (seed) => {
  const pool = { minRunners: 1, failureLimit: 1 };
  const story = new SetStory({ ...pool, source: "webhook" }, {}, { seed });
  story.schedule([{ at: "0s", every: "20s", until: "9m", jobs: { labels: ["linux"], runs: "50s" } }]);
  await story.runFor("2m");
  story.deploy({ pools: { linux: asSet(pool) } });
  await story.runFor("4m");
  expect(story.sets[0].statistics.totalRunningJobs).toBeGreaterThan(0);
  story.deploy({ pools: { linux: pool } });
  await story.runFor("3m");
  await story.drained("8m");
  await story.until(() => story.sets.length === 0);
  story.expectClean({ jobs: { succeeded: 28 }, pools: { linux: { faults: 0 } } });
});

describe("a runner group that admits public repositories", () => {
  it("bars the pool until it no longer does", async () => {
    const story = new SetStory({ minRunners: 1 });
    story.github.allowPublicRepositories();
    await story.runFor("3m");
    story.expectHold("public-repositories", /allowPublicRepositories: true/);
    expect([story.launched, story.sent(OPEN_SESSION)]).toEqual([[], []]);
    story.github.allowPublicRepositories(false);
    await story.until(() => story.idle().length === 1, "12m");
  });

  it("is used with allowPublicRepositories", async () => {
    const story = new SetStory({ allowPublicRepositories: true });
    story.github.allowPublicRepositories();
    await story.working();
    expect(story.holds()).toEqual([]);
  });
});

it("lets go of a removed pool's session within minutes, and leaves its set to the ARC that takes it", async () => {
  const story = await new SetStory().opened();
  story.deploy({ pools: {} });
  await story.until(() => !story.sets[0].session, "4m");
  story.github.scaleSets.holdSession("linux");
  await story.until(() => story.record === undefined, "20m");
  expect(story.sets).toMatchObject([{ name: "linux", session: { owner: "arc-listener" } }]);
});

it("deletes the set of a removed pool whose listener stopped before it had stored the set's id", async () => {
  const story = new SetStory();
  story.host.calls.interfere = ({ operation, target }) =>
    operation === "POST" && /runnerscalesets\?/.test(target) ? { kind: "kill", when: "after" } : undefined;
  await story.until(() => story.github.scaleSets.list().length > 0);
  story.deploy({ pools: { other: {} } });
  await story.until(() => story.github.scaleSets.list().length === 0, "25m");
});
