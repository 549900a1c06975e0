import { describe, it } from "vitest";
import { SetStory } from "../../support/set-story.ts";

describe("statistics that lag behind what is known of the runners launch no extra pod", () => {
  it("when webhooks tell of three starts just before a message that counts only one", async () => {
    const story = await new SetStory({}, { assignment: "acquire" }).opened();
    story.queue({ count: 3 });
    await story.drained();
    story.expectClean({ pools: { linux: { launched: 3 } } });
  });

  it("when a running job is reported complete early", async () => {
    const story = await new SetStory({}, { earlyJobCompleted: true }).opened();
    story.queue({ runs: "3m" });
    await story.drained();
    story.expectClean({ pools: { linux: { launched: 1 } } });
  });

  it("when a message repeats what the statistics of a hand-over had counted", async () => {
    const story = await new SetStory().opened();
    await story.runFor("11m");
    story.schedule([{ at: "0s", every: "7s", until: "4m", jobs: { labels: ["linux"], runs: "5s" } }]);
    await story.runFor("5m");
    story.expectClean({ pools: { linux: { launched: 35 } } });
  });

  it("when a job has started and ended since the last message", async () => {
    const story = await new SetStory({}, { lateJobStarted: true }).opened();
    story.queue({ runs: "5s" });
    await story.drained();
    story.expectClean({ pools: { linux: { launched: 1 } } });
  });
});
