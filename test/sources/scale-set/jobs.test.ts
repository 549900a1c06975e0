import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { SCALE_SET_QUIRKS } from "../../../lib/sandbox/github/scale-sets/quirks.ts";
import { asSet, POLL, SetStory } from "../../support/set-story.ts";
import { isCall, REGISTER, Story, waitOf } from "../../support/story.ts";

/** The defaults, and each other value of each of these switches. */
const settingsOf = (names) => [
  {},
  ...names.flatMap((name) => SCALE_SET_QUIRKS[name].slice(1).map((value) => ({ [name]: value }))),
];

describe("a scale set's job", () => {
  it.each(settingsOf(["assignment", "longestRequeueDelay", "requeueKeepsJobId", "afterLastRequeue"]))(
    "keeps its one pod through an eight-minute start, though GitHub reassigns it after five (%j)",
    async (quirks) => {
      const story = await new SetStory({}, quirks, { world: { podStart: "8m" } }).opened();
      const [job] = story.queue({ runs: "10s" });
      await story.drained("10m");
      expect(waitOf(job)).toBeLessThan(8.5 * MINUTE);
      story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { launched: 1, faults: 0 } } });
    },
  );

  it("runs to its end though GitHub reports it complete halfway", async () => {
    const story = await new SetStory({}, { earlyJobCompleted: true }).opened();
    const { job, pod } = await story.working({ runs: "20m" });
    let toldComplete = false;
    story.host.calls.observe = (call, _, answer) => {
      toldComplete ||= isCall(call, POLL) && answer.body.includes("JobCompleted");
    };
    await story.runFor("19m");
    expect(toldComplete).toBe(true);
    expect([job.status, pod.gone]).toEqual(["in_progress", false]);
    await story.drained();
    story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { faults: 0 } } });
  });

  it.each(["5s", "3m"])("of %s ends as finished though its start is told late", async (runs) => {
    const story = await new SetStory({ failureLimit: 1 }, { lateJobStarted: true }).opened();
    const { pod } = await story.working({ runs });
    await story.drained();
    expect(story.ending(pod)).toMatchObject({ kind: "finished" });
    story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { faults: 0 } } });
  });

  it("gets another runner in place of one that is deaf", async () => {
    const story = new SetStory({ minRunners: 1, maxRunners: 1 });
    const [deaf] = await story.warm();
    story.github.deafen(deaf.name);
    const [job] = story.queue();
    await story.drained("10m");
    expect([deaf.gone, job.runnerName === deaf.name]).toEqual([true, false]);
    story.expectClean({ jobs: { succeeded: 1 } });
  });

  it("is re-run on the fallback template when its runner is lost", async () => {
    const on = (type) => ({ spec: { nodeSelector: { "karpenter.sh/capacity-type": type } } });
    const pool = { rerunInterrupted: true, template: on("spot"), fallback: { template: on("on-demand") } };
    const story = await new SetStory(pool).opened();
    const { job, pod } = await story.working({ runs: "2m" });
    story.cluster.interrupt(pod.name, "drain");
    await story.until(() => job.conclusion === "success", "10m");
    await story.drained();
    expect(story.launched.map(({ object }) => object)).toMatchObject([on("spot"), on("on-demand")]);
    story.expectClean({
      jobs: { succeeded: 1, reruns: 1 },
      pools: { linux: { interruptions: 1, faults: 0 } },
    });
  });

  it("runs beside a webhook pool's, each on its own pool's runner", async () => {
    const story = await new SetStory({}, {}, { config: { pools: { linux: asSet(), hooked: {} } } }).opened();
    const jobs = [...story.queue({ count: 3 }), ...story.queue({ count: 2, labels: ["hooked"] })];
    await story.drained();
    expect(story.sets.map(({ name }) => name)).toEqual(["linux"]);
    expect(story.sent(REGISTER)).toHaveLength(2);
    expect(Math.max(...jobs.map(waitOf))).toBeLessThan(25 * SECOND);
    story.expectClean({ jobs: { succeeded: 5 }, pools: { linux: { launched: 3 }, hooked: { launched: 2 } } });
  });
});

it.each(settingsOf(Object.keys(SCALE_SET_QUIRKS)))(
  "jobs, a cancellation, an eviction and a listener's death end cleanly with %j",
  async (quirks) => {
    const pool = { minRunners: 1, maxRunners: 4, failureLimit: 1, idleGrace: "30s" };
    const story = await new SetStory(pool, quirks).opened();
    const { pod } = await story.working({ runs: "3m" });
    const [unwanted] = story.queue({ runs: "2m" });
    story.queue({ count: 4, runs: "40s" });
    await story.runFor("10s");
    story.github.cancelRun(unwanted.run.id);
    await story.runFor("15s");
    story.cluster.interrupt(pod.name, "drain");
    await story.until(story.once(POLL, { when: "after", kind: "kill" }));
    story.queue({ count: 2, runs: "20s" });
    await story.drained("8m");
    await story.runFor("3m");
    expect(story.holds()).toEqual([]);
    expect(story.failures).toMatchObject([{ function: "listener", kind: "killed" }]);
    story.expectClean({
      jobs: { succeeded: 6, cancelled: 1, failed: 1 },
      pools: { linux: { idle: 1, peak: 4, interruptions: 1, faults: 0 } },
      errors: { logged: 0, deadLetters: 0 },
    });
  },
);

it("keeps no job waiting on the guess that runners which GitHub dropped had run it", async () => {
  const story = new Story({ linux: { source: "scale-set" } });
  await story.runFor("2m");
  const jobs = story.queue({ count: 3, runs: "5m" });
  await story.runFor("8s");
  for (const { name } of story.launched) story.github.dropRegistration(name);
  await story.until(() => jobs.every(({ startedAt }) => startedAt), "70s");
});
