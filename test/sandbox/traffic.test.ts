import { describe, expect, it } from "vitest";
import { SECOND } from "../../lib/core/util/time.ts";
import { sandboxCredentials } from "../../lib/sandbox/credentials.ts";
import { parseScenario } from "../../lib/sandbox/scenario/scenario.ts";
import { simulate } from "../../lib/sandbox/scenario/simulate.ts";
import { replay, replayLines } from "../../lib/sandbox/scenario/traffic/replay.ts";
import { parseTraffic } from "../../lib/sandbox/scenario/traffic/traffic.ts";
import { namesOf, Story } from "../support/story.ts";

const PIPELINE = `id,run,name,label,queued,after,seconds,conclusion
1,1,build,linux,60,,120,
2,1,test,linux,30,1,60,failure
3,1,report,ubuntu-latest,0,2,10,
`;

class Replaying extends Story {
  deliveries = [];

  constructor(csv, pool = {}) {
    super({ linux: pool });
    const post = this.host.postWebhook.bind(this.host);
    this.host.postWebhook = (delivery) => {
      this.deliveries.push({ at: this.now, ...JSON.parse(delivery.body) });
      return post(delivery);
    };
    this.replayed = replay(this, parseTraffic(csv, "t.csv"));
  }

  job(name) {
    return this.github.jobs.find((job) => job.name === name);
  }

  told(name) {
    return this.deliveries.filter(({ workflow_job }) => workflow_job.name === name);
  }

  read(path) {
    const headers = { authorization: `Bearer ${sandboxCredentials().github.personalAccessToken}` };
    return JSON.parse(this.github.handle({ method: "GET", url: this.github.apiUrl + path, headers }).body);
  }

  async lose(name) {
    await this.until(() => this.job(name)?.status === "in_progress", "10m");
    await this.runFor("20s");
    this.cluster.interrupt(this.job(name).runnerName, "drain");
  }
}

describe.each(["webhook", "scale-set"])("traffic, by %s", (source) => {
  it("queues each follower once the job before has ended as its row says", async () => {
    const story = new Replaying(PIPELINE, { source });
    const began = story.now;
    await story.runFor("15m");
    const [build, test, report] = story.github.jobs;

    expect(build.queuedAt - began).toBe(60 * SECOND);
    expect(build.completedAt - build.startedAt).toBe(120 * SECOND);
    expect(test.queuedAt - build.completedAt).toBe(30 * SECOND);
    expect(report.queuedAt).toBe(test.completedAt);
    story.expectClean({ jobs: { queued: 3, succeeded: 2, failed: 1 }, pools: { linux: { launched: 2 } } });
  });

  it("ends a cancelled row after its seconds, and blames nobody", async () => {
    const csv = "label,queued,seconds,conclusion\nlinux,60,45,cancelled";
    const story = new Replaying(csv, { source, rerunInterrupted: true });
    await story.runFor("15m");
    const [job] = story.github.jobs;

    expect(job.completedAt - job.startedAt).toBe(45 * SECOND);
    story.expectClean({ jobs: { cancelled: 1, reruns: 0 }, pools: { linux: { faults: 0 } } });
  });

  it("never queues the followers of a job that was lost", async () => {
    const story = new Replaying(PIPELINE, { source });
    await story.lose("build");
    await story.runFor("20m");

    story.expectClean({ jobs: { queued: 1, failed: 1 } });
    expect(replayLines(story.replayed())[0]).toBe("Traffic: 1 of 3 queued");
  });

  it("queues them after its re-run, though the workflow has a newer run", async () => {
    const story = new Replaying(`${PIPELINE}4,2,newer,linux,70,,5,`, { source, rerunInterrupted: true });
    await story.lose("build");
    await story.runFor("20m");

    expect(story.job("test").queuedAt - story.job("build").completedAt).toBe(30 * SECOND);
    story.expectClean({ jobs: { queued: 4, succeeded: 3, failed: 1, reruns: 1 } });
  });

  it("is served though starts and ends are told late", async () => {
    const story = new Replaying(PIPELINE, { source });
    story.apply({ github: "late-webhooks" });
    await story.runFor("25m");

    story.expectClean({ jobs: { succeeded: 2, failed: 1 }, pools: { linux: { faults: 0 } } });
  });
});

describe("GitHub, in a replay", () => {
  it("tells nothing of a follower before it is queued, and keeps the run open for it", async () => {
    const story = new Replaying(
      "id,run,repository,workflow,event,name,label,queued,after,seconds\n" +
        "a,1,acme/site,Docs,pull_request,first,linux,0,,10\nb,1,,,,second,linux,120,a,10",
    );
    await story.runFor("90s");
    const run = `/repos/acme/site/actions/runs/${story.job("first").run.id}`;

    expect(story.job("first").conclusion).toBe("success");
    expect(story.told("second")).toEqual([]);
    expect(namesOf(story.read(`${run}/jobs`).jobs)).toEqual(["first"]);
    expect(story.read(run)).toMatchObject({ status: "in_progress", name: "Docs", event: "pull_request" });
    await story.runFor("3m");
    expect(namesOf(story.read(`${run}/jobs`).jobs)).toEqual(["first", "second"]);
    expect(story.read(run)).toMatchObject({ status: "completed", conclusion: "success" });
  });

  it("runs a job that no pool is for at once, with the usual webhooks", async () => {
    const story = new Replaying("name,label,queued,seconds\nlint,macos,5,40\nours,LINUX,5,40");
    const began = story.now;
    await story.runFor("5m");

    expect(story.told("lint").map(({ at, action }) => [(at - began) / SECOND, action])).toEqual([
      [5, "queued"],
      [5, "in_progress"],
      [45, "completed"],
    ]);
    expect(story.told("lint")[1].workflow_job.runner_group_name).toBe("GitHub Actions");
    expect(story.replayed()).toMatchObject({ queued: 2, hosted: 1, hostedLabels: ["macos"] });
    story.expectClean({ jobs: { succeeded: 2 }, pools: { linux: { launched: 1 } } });
  });

  it("names a repository that the pool of its label does not serve", async () => {
    const story = new Replaying("repository,label,queued,seconds\nelse/app,linux,0,10\nsite,linux,0,10");
    await story.runFor("2m");

    expect(story.result().jobs).toMatchObject({ succeeded: 1, unfinished: 1 });
    expect(replayLines(story.replayed())[1]).toContain('github.url does not cover "else/app"');
  });

  it("repeats the followers of a job that a person re-runs, in their order", async () => {
    const story = new Replaying(PIPELINE);
    await story.runFor("10m");
    story.github.rerun(story.job("test").run.id);
    await story.runFor("10m");

    expect(story.github.jobs.map(({ reruns }) => reruns)).toEqual([0, 1, 1]);
    expect(story.job("report").queuedAt).toBe(story.job("test").completedAt);
  });

  it("calls off the followers of a run that is cancelled between two jobs", async () => {
    const story = new Replaying(PIPELINE);
    await story.until(() => story.job("build")?.conclusion, "5m");
    story.github.cancelRun(story.job("build").run.id);
    await story.runFor("5m");

    expect(namesOf(story.github.jobs)).toEqual(["build"]);
    expect(story.job("build").run.conclusion).toBe("cancelled");
  });

  it("gives a follower a run of its own if the file names no runs", async () => {
    const story = new Replaying("id,after,label,queued,seconds\nb,a,linux,5,10\na,,linux,0,10");
    await story.runFor("5m");
    const [first, second] = story.github.jobs;

    expect(second.queuedAt - first.completedAt).toBe(5 * SECOND);
    expect(second.run.id).not.toBe(first.run.id);
  });

  it("tells of starts and ends 90 s late, and of queueing on time", async () => {
    const story = new Replaying(PIPELINE);
    story.apply({ github: "late-webhooks" });
    await story.runFor("6m");
    const { queuedAt, startedAt, completedAt } = story.job("build");

    expect(story.told("build").map(({ at }) => at)).toEqual([
      queuedAt,
      startedAt + 90 * SECOND,
      completedAt + 90 * SECOND,
    ]);
  });
});

it("follows schedules from the scenario's start", async () => {
  const idleFrom = async (start) => {
    const schedules = [{ start: "0 8 * * 6", end: "0 18 * * 6", minRunners: 2 }];
    const text = JSON.stringify({ config: { pools: { linux: { schedules } } }, start, duration: "5m" });
    return (await simulate(parseScenario(text, "s.json"), 1)).pools.linux.idle;
  };
  expect(await idleFrom("2026-03-06T12:00Z")).toBe(0);
  expect(await idleFrom("2026-03-07T12:00Z")).toBe(2);
});
