import { describe, expect, it } from "vitest";
import { allDone, running, SOURCES } from "../../support/fleet.ts";
import { SetStory } from "../../support/set-story.ts";
import { Story } from "../../support/story.ts";

/** A story begins at 09:00 UTC, which is 10:00 in Berlin. */
const between = (from, to, bounds) => ({
  start: `${from} 10 * * *`,
  end: `${to} 10 * * *`,
  timeZone: "Europe/Berlin",
  ...bounds,
});

describe.each(SOURCES)("a %s pool with a schedule", (source) => {
  it("keeps more spares from its start, and lets them go after its end", async () => {
    const story = new Story({
      linux: { source, minRunners: 1, schedules: [between(3, 7, { minRunners: 4 })] },
    });
    await story.runFor("179s");
    expect(story.launched).toHaveLength(1);
    await story.until(() => story.idle().length === 4, "90s");
    await story.runFor("2m");
    expect(story.idle()).toHaveLength(4);
    await story.runFor("5m");
    story.expectClean({ pools: { linux: { idle: 1, launched: 4, secondsBelowMin: 0 } } });
  });

  it("kills no job when its maximum falls, and serves the waiting ones when it rises", async () => {
    const story = new Story({
      linux: { source, maxRunners: 4, schedules: [between(3, 8, { maxRunners: 0 })] },
    });
    const early = story.queue({ count: 4, runs: "4m" });
    await story.runFor("4m");
    expect(running(early)).toHaveLength(4);
    const late = story.queue({ count: 2, runs: "10s" });
    await story.runFor("230s");
    expect(story.launched).toHaveLength(4);
    await story.until(() => allDone(late));
    await story.runFor("70s");
    story.expectClean({ jobs: { succeeded: 6 } });
  });
});

it("tells GitHub of a scale set's scheduled maximum", async () => {
  const story = await new SetStory({ maxRunners: 2, schedules: [between(3, 6, { maxRunners: 7 })] }).opened();
  const capacity = () => story.sets[0].session?.capacity;
  expect(capacity()).toBe(2);
  await story.until(() => capacity() === 7, "5m");
  await story.until(() => capacity() === 2, "5m");
});

it("opens at the local hour on the morning that the clocks go forward", async () => {
  const schedules = [{ start: "0 3 * * *", end: "0 18 * * *", timeZone: "Europe/Berlin", minRunners: 2 }];
  const story = new Story({ linux: { schedules } }, { start: Date.parse("2027-03-28T00:58Z") });
  await story.runFor("119s");
  expect(story.launched).toEqual([]);
  await story.until(() => story.idle().length === 2, "90s");
});
