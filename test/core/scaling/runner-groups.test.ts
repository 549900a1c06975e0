import { describe, expect, it } from "vitest";
import { parseSubject } from "../../../lib/cli/why/subject.ts";
import { why } from "../../../lib/cli/why/why.ts";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { operate } from "../../support/operator.ts";
import { refusal, Story, waitOf } from "../../support/story.ts";

const team = (runnerGroup) => ({ labels: ["medium"], runnerGroup });
const teams = () =>
  new Story(
    { red: team("red"), green: team("green"), blue: team("blue") },
    { world: { groups: { red: ["acme/apple"], green: ["acme/pear"], blue: ["Acme/Plum"] } } },
  );
const queueIn = (story, repository, more = {}) => story.queue({ labels: ["medium"], repository, ...more })[0];
const launches = (story) => Object.values(story.result().pools).map(({ launched }) => launched);
const causeOf = async (story, job, repository) => {
  const subject = parseSubject(`https://github.com/${repository}/actions/runs/${job.run.id}/job/${job.id}`);
  return (await operate(story, (target) => why(target, subject))).findings[0];
};

describe("pools that share a label", () => {
  it("do not overflow into one whose group keeps the job out", async () => {
    const story = new Story(
      { red: { ...team("red"), maxRunners: 1, overflowTo: "green" }, green: team("green") },
      { world: { groups: { red: ["acme/apple"], green: ["acme/pear"] } } },
    );
    await story.runFor("70s");
    queueIn(story, "acme/apple", { count: 4, runs: "10m" });
    await story.runFor("3m");
    expect(launches(story)).toEqual([1, 0]);
  });

  it("are each offered a job that seems held back, since it may have asked for the other's group", async () => {
    const groups = { red: ["acme/app"], green: ["acme/app"] };
    const story = new Story({ red: team("red"), green: team("green") }, { world: { groups } });
    const first = queueIn(story, "acme/app", { runs: "50m" });
    await story.runFor("1m");
    const second = queueIn(story, "acme/app", { runId: first.run.id, unroutable: true });
    await story.until(() => story.rows("green").jobs.has(second.id), "7m");
  });

  it("start short jobs side by side once a group that could not be read admits them", async () => {
    const story = new Story(
      { red: team("red") },
      { world: { podStart: "70s", groups: { red: ["acme/apple"] } } },
    );
    story.github.withhold("group-access");
    const jobs = story.queue({
      labels: ["medium"],
      repository: "acme/pear",
      count: 16,
      runs: "20s",
      oneRun: true,
    });
    await story.runFor("16m");
    story.github.putRunnerGroup({ name: "red", repositories: ["apple", "pear"] });
    await story.until(() => jobs.some(({ startedAt }) => startedAt), "20m");
    await story.until(() => jobs.every(({ startedAt }) => startedAt), "7m");
  });

  it("leave a job to the one whose group admits its repository", async () => {
    const story = teams();
    await story.runFor("70s");
    const job = queueIn(story, "acme/plum");
    await story.runFor("5s");
    expect(await causeOf(story, job, "acme/plum")).toMatchObject({ pool: "blue" });
    await story.runFor("2m");
    expect(waitOf(job)).toBeLessThan(25 * SECOND);
    expect(launches(story)).toEqual([0, 0, 1]);
    expect(story.holds("red")).toEqual([]);
    expect(story.rows("blue").jobs.get(job.id).status).toBe("completed");
    expect(story.rows("green").jobs.size).toBe(0);
    story.expectClean();
  });

  it("find it before any group has been read", async () => {
    const story = teams();
    const job = queueIn(story, "acme/plum");
    await story.until(() => job.status === "in_progress", "30s");
    expect(launches(story)).toEqual([0, 0, 1]);
  });

  it.each(["red", "blue"])("start nothing for a job that none admits, until %s does", async (name) => {
    const story = teams();
    const job = queueIn(story, "acme/fig");
    await story.runFor("3m");
    expect(launches(story)).toEqual([0, 0, 0]);
    story.expectHold("not-admitted", /does not admit acme\/fig/, "red");
    expect(await causeOf(story, job, "acme/fig")).toMatchObject({ cause: "not-admitted" });
    story.github.putRunnerGroup({ name, repositories: ["fig"] });
    await story.until(() => job.status === "in_progress", "150s");
    expect(story.result().pools[name].launched).toBe(1);
  });

  it("go by an enterprise group's organisations", async () => {
    const story = new Story(undefined, {
      config: {
        github: { url: "https://github.com/enterprises/acme" },
        pools: { red: team("red"), blue: team("blue") },
      },
      world: { groups: { red: ["other/apple"], blue: ["acme/plum"] } },
    });
    const job = queueIn(story, "acme/plum");
    await story.until(() => job.status === "in_progress", "40s");
    expect(launches(story)).toEqual([0, 1]);
  });

  it("pass on a job that idle runners do not get, if the groups cannot be read", async () => {
    const story = teams();
    story.github.withhold("group-access");
    const job = queueIn(story, "acme/pear");
    await story.until(() => job.status === "in_progress", "7m");
    story.expectHold("group-unread", /Cannot read which repositories/, "red");
    expect(story.result().pools.blue.launched).toBe(0);
  });
});

describe("a webhook pool that public repositories can reach", () => {
  const always = { start: "* * * * *", end: "0 0 29 2 *", minRunners: 2 };

  it.each([{ minRunners: 2 }, { schedules: [always] }, { utilisation: {} }])(
    "keeps no spares, and runs private jobs: %j",
    async (pool) => {
      const story = new Story({ linux: pool });
      story.github.allowPublicRepositories();
      const [outsider] = story.queue({ public: true, cancelAfter: MINUTE });
      await story.runFor("70s");
      story.expectHold("public-repositories", /admits public repositories, so the pool keeps no spare/);
      story.queue({ runs: "2m" });
      await story.runFor("3m");
      expect(outsider.startedAt).toBeUndefined();
      story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { launched: 1 } } });
    },
  );

  it("gives up its spares when the group is opened, and has them again when it is closed", async () => {
    const story = new Story({ linux: { minRunners: 1 } });
    await story.warm();
    story.github.allowPublicRepositories();
    await story.until(() => story.idle().length === 0, "6m");
    story.github.allowPublicRepositories(false);
    await story.until(() => story.idle().length === 1, "150s");
    expect(story.holds()).toEqual([]);
  });

  it("keeps none in a repository that is itself public", async () => {
    const github = { url: "https://github.com/acme/app" };
    const story = new Story(undefined, { config: { github, pools: { linux: { minRunners: 1 } } } });
    story.respond = (request, answer) => {
      const response = answer();
      if (!request.url.endsWith("/repos/acme/app")) return response;
      return { ...response, body: JSON.stringify({ ...JSON.parse(response.body), private: false }) };
    };
    await story.runFor("2m");
    story.expectHold("public-repositories", /The repository is public/);
    expect(story.launched).toEqual([]);
  });

  it("keeps them if it allows public repositories", async () => {
    const story = new Story({ linux: { minRunners: 1, allowPublicRepositories: true } });
    story.github.allowPublicRepositories();
    await story.warm();
    expect(story.holds()).toEqual([]);
  });

  it("keeps them, and warns, if its group cannot be read", async () => {
    const story = new Story({ linux: { minRunners: 1 } });
    story.respond = ({ url }, answer) => (url.includes("runner-groups") ? refusal(403, "No") : answer());
    await story.warm();
    story.expectHold("group-unread", /403 No/);
    expect(story.rows().state.concerns).toEqual({});
  });
});
