import { describe, expect, it } from "vitest";
import { warnings } from "../../../lib/config/warnings.ts";
import { DAY } from "../../../lib/core/util/time.ts";
import { complaints, Patient } from "../../support/doctor.ts";
import { Story } from "../../support/story.ts";

const stateOf = (story) => story.ledger.items().find(({ pk, sk }) => pk === "pool#linux" && sk === "state");
const holdsOf = (story) => stateOf(story).holds.map(({ code }) => code);

describe.each(["webhook", "scale-set"])("a runner version, with the source %s", (source) => {
  async function endingIn(days) {
    const story = new Patient({ linux: { source, minRunners: 1 } });
    const deprecations = days === undefined ? undefined : { "2.330.0": story.scheduler.now() + days * DAY };
    Object.assign(story.github.versions, { current: "2.330.0", deprecations });
    await story.runFor("4m");
    return story;
  }

  it.each([
    [undefined, [], []],
    [60, [], []],
    [20, ["runner-version"], []],
    [5, ["runner-version"], ["runner-version"]],
  ])("that ends in %s days gives the warnings %j and the holds %j", async (days, warned, held) => {
    const story = await endingIn(days);
    expect(complaints(await story.diagnose()).map(({ check }) => check)).toEqual(warned);
    expect(holdsOf(story)).toEqual(held);
    expect(story.sent(/deprecations/)).toHaveLength(1);
  });

  it("is a concern for the alarm, stops no job, and is forgotten once a runner has a newer one", async () => {
    const story = await endingIn(5);
    expect(stateOf(story).concerns).toHaveProperty("held");
    story.github.versions.current = "2.331.0";
    story.queue({ labels: ["linux"], runs: "10s" });
    await story.runFor("4m");
    expect([story.result().jobs.succeeded, holdsOf(story)]).toEqual([1, []]);
  });
});

it("warns of an App that has only some of the organisation's repositories", async () => {
  const story = new Patient({ linux: {} });
  story.github.app.repositorySelection = "selected";
  expect(complaints(await story.diagnose())).toMatchObject([
    { check: "permissions", result: "warning", fix: expect.stringContaining("All repositories") },
  ]);
});

it("warns of a pool that has a hosted runner's label", () => {
  const { host } = new Story({
    "ubuntu-latest": {},
    arm: { labels: ["Ubuntu-24.04-arm"] },
    "ubuntu-large": {},
    "windows-2022-gpu": {},
  });
  expect(warnings(host.deployment.pools).map((line) => line.split(":")[0])).toEqual([
    "pools.ubuntu-latest",
    "pools.arm",
  ]);
});
