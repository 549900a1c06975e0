import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { Story, waitOf } from "../../support/story.ts";

const OLD_HOST = "https://github.com/acme";
const NEW_HOST = "https://git.example.com/acme";

const targetsOf = (story, pool = "linux") =>
  story.ledger.items().find(({ pk, sk }) => pk === "pools" && sk === pool)?.homes;
const warnings = (story) => story.logs.filter(({ level }) => level === "warn").map(({ message }) => message);

/** A pool in the cluster `sandbox`, and the configuration that moves it. */
function moving(pool, to) {
  const next = { pools: { linux: { ...pool, ...to } } };
  return { story: new Story({ linux: pool }, { later: [next] }), next };
}

describe.each(["webhook", "scale-set"])("a pool by %s that has left a cluster", (source) => {
  it("forgets it, and deletes its anchor, once its runners there have gone", async () => {
    const { story, next } = moving({ source, minRunners: 1 }, { cluster: "green" });
    await story.warm();
    story.deploy(next);
    await story.until(() => targetsOf(story).length === 2);
    await story.until(() => targetsOf(story).length === 1, "20m");

    expect(targetsOf(story)).toMatchObject([{ cluster: "green" }]);
    expect([story.cluster.pods, story.cluster.configMaps]).toEqual([[], []]);
    expect(story.clusterNamed("green").configMaps).toHaveLength(1);
    await story.runFor("20m");
    const { requests } = story.cluster.counters;
    await story.runFor("2m");
    expect(story.cluster.counters.requests).toBe(requests);
  });

  it.each(["gone", "outage"])(
    "works on while that is out of reach (%s), and gives it up after an hour",
    async (how) => {
      const { story, next } = moving(
        { source, minRunners: 2, maxRunners: 3, startTimeout: "2m" },
        { cluster: "green" },
      );
      await story.warm();
      story.deploy(next);
      story.apply({ kubernetes: how, cluster: "sandbox" });
      await story.runFor("10m");
      story.expectHold("former-home", /has left sandbox\/.*gives up on it from/);
      expect(story.holds()).toEqual(["former-home"]);

      // Pods that hang in the new cluster are timed out and deleted as ever.
      const mend = story.breakPods("hang");
      const jobs = story.queue({ count: 3, runs: "20m" });
      await story.runFor("30s");
      mend();
      const hung = story.launched.at(-1);
      await story.until(() => hung.gone && jobs.every(({ startedAt }) => startedAt), "6m");

      await story.until(() => targetsOf(story).length === 1, "60m");
      await story.runFor("2m");
      expect(warnings(story)).toContainEqual(expect.stringMatching(/^Gave up on sandbox\//));
      expect(story.holds()).toEqual([]);
      expect(story.result()).toMatchObject({
        jobs: { succeeded: 3 },
        killedBusy: 0,
        errors: { invocations: 0 },
      });
    },
  );
});

describe("a pool that has left a cluster", () => {
  it("does not count on runners that were starting there when it went silent", async () => {
    const { story, next } = moving({ maxRunners: 2 }, { cluster: "green" });
    story.breakPods("unschedulable");
    const jobs = story.queue({ count: 2 });
    await story.runFor("10s");
    story.apply({ kubernetes: "outage", cluster: "sandbox" });
    story.deploy(next);

    await story.until(() => jobs.every(({ startedAt }) => startedAt), "2m");
  });

  it("cleans up there after all if it comes back within the hour", async () => {
    const { story, next } = moving({ minRunners: 2 }, { cluster: "green" });
    await story.warm();
    story.deploy(next);
    story.apply({ kubernetes: "outage", cluster: "sandbox", for: "20m" });
    await story.runFor("35m");

    expect(targetsOf(story)).toMatchObject([{ cluster: "green" }]);
    expect([story.cluster.pods, story.cluster.configMaps]).toEqual([[], []]);
    story.expectClean();
  });

  it("can be removed though the cluster went first, with runners in it", async () => {
    const story = new Story({ linux: { minRunners: 2 } });
    await story.working({ runs: "3h" });
    story.apply({ kubernetes: "gone", cluster: "sandbox" });
    story.deploy({ pools: { other: { cluster: "green" } } });
    await story.runFor("75m");

    expect(targetsOf(story)).toBeUndefined();
    expect(story.ledger.items().filter(({ pk }) => pk === "pool#linux")).toEqual([]);
    expect(story.github.registrations).toEqual([]);
  });

  it("never gives up on the cluster that it is in", async () => {
    const story = new Story({ linux: { minRunners: 1 } });
    const [spare] = await story.warm();
    story.apply({ kubernetes: "outage", for: "70m" });
    await story.runFor("75m");

    expect(story.idle()).toEqual([spare]);
  });
});

describe.each(["webhook", "scale-set"])(
  "a pool by %s that has left a scope which no longer answers",
  (source) => {
    it("serves the new one at once, and lets the job in the old one run to its end", async () => {
      const { story, next } = moving({ source, minRunners: 1, maxRunners: 2 }, { github: { url: NEW_HOST } });
      await story.warm();
      const { pod } = await story.working({ runs: "80m" });
      await story.runFor("2m");
      story.deploy(next);
      story.respond = (request, answer) =>
        story.github.serves(request.url) ? { status: 503, headers: {}, body: "" } : answer();
      await story.runFor("2m");
      const [job] = story.githubs.queueJobs({
        count: 1,
        labels: ["linux"],
        runs: MINUTE,
        repository: `${NEW_HOST}/app`,
      });
      await story.runFor("68m");

      expect(waitOf(job)).toBeLessThan(30 * SECOND);
      expect(story.holds()).toEqual(["former-home"]);
      story.expectHold("former-home", new RegExp(`has left ${OLD_HOST}`));
      expect(pod.gone).toBe(false);

      // The old spare may have a job for all that can be known, so it is left until it exits.
      for (const { name } of story.cluster.pods.filter(
        (each) => story.github.registration(each.name) && each !== pod,
      ))
        story.cluster.interrupt(name, "drain");
      await story.until(() => targetsOf(story).length === 1, "25m");
      expect(story.rows().scaleSets.has(OLD_HOST)).toBe(false);
      expect(story.result()).toMatchObject({ jobs: { succeeded: 2 }, killedBusy: 0 });
    });
  },
);
