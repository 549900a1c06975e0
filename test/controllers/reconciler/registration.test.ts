import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import {
  DELETE_POD,
  DEREGISTER,
  isCall,
  LIST_RUNNERS,
  lineOf,
  namesOf,
  READ_RUNNER,
  REGISTER,
  refusal,
  Story,
  waitOf,
} from "../../support/story.ts";

describe("registering", () => {
  it("starts all eight jobs of a matrix when two registrations hang and end in a conflict", async () => {
    const story = new Story();
    let hangs = 2;
    story.host.calls.interfere = (call) =>
      isCall(call, REGISTER) && hangs-- > 0 ? { when: "after", kind: "stall", duration: MINUTE } : undefined;
    const jobs = story.queue({ count: 8, runs: "8m", oneRun: true });
    await story.runFor("10m");
    expect(story.sent(REGISTER, 409)).toHaveLength(2);
    expect(Math.max(...jobs.map(waitOf))).toBeLessThan(45 * SECOND);
    story.expectClean({ jobs: { succeeded: 8 }, pools: { linux: { launched: 8, faults: 0 } } });
  });

  it("removes a registration whose reply was lost, and registers again for the same pod", async () => {
    const story = new Story();
    const recorded = [];
    story.host.calls.interfere = (call) => {
      if (!isCall(call, REGISTER)) return undefined;
      recorded.push(story.rows().runners.has(JSON.parse(call.request.body).name));
      return recorded.length === 1 ? { when: "after", kind: "fail" } : undefined;
    };
    const [job] = story.queue();
    await story.until(() => story.github.registrations.length === 1);
    const [stray] = story.github.registrations;
    await story.runFor("3m");
    expect(recorded).toEqual([true, true, true]);
    expect(story.sent(DEREGISTER, 204).map(({ line }) => line.split("/").at(-1))).toEqual([`${stray.id}`]);
    expect(job.runnerName).toBe(stray.name);
    story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { launched: 1, faults: 0 } } });
  });

  it("gives the successor of a vanished pod a new name, registration and config", async () => {
    const story = new Story({ linux: { minRunners: 1 } });
    const [lost] = await story.warm();
    const { id } = story.github.registration(lost.name);
    story.cluster.interrupt(lost.name, "delete");
    const [successor] = await story.warm();
    expect(lost.gone).toBe(true);
    expect(story.ending(lost)).toMatchObject({ kind: "interrupted" });
    expect(successor.name).not.toBe(lost.name);
    expect(successor.jitConfig).not.toBe(lost.jitConfig);
    expect(story.github.registration(successor.name).id).not.toBe(id);
    story.expectClean({ pools: { linux: { launched: 2 } } });
  });

  it("reuses tokens, caps its calls, shares one pause and keeps the demand in a burst", async () => {
    const story = new Story({ linux: {}, arm: {} }, { quirks: { pointsPerMinute: 200 } });
    const started = [];
    story.host.calls.interfere = ({ service }) => {
      if (service !== "github") return undefined;
      started.push(story.now);
      return { when: "after", kind: "stall", duration: SECOND };
    };
    story.queue({ count: 110, oneRun: true });
    await story.until(() => story.github.counters.rateLimitRefusals > 0);
    await story.runFor("5s");
    const { requests } = story.github.counters;
    story.queue({ count: 5, labels: ["arm"] });
    await story.runFor("20s");
    expect(story.github.counters.requests).toBe(requests);
    story.expectHold("github-rate-limited", /rate limit/);
    story.expectHold("github-rate-limited", /rate limit/, "arm");

    await story.runFor("7m");
    const atOnce = started.map((at) => started.filter((other) => other >= at && other < at + SECOND).length);
    expect(Math.max(...atOnce)).toBeLessThan(50);
    expect(story.sent(/access_tokens$/).length).toBeLessThan(10);
    story.expectClean({ jobs: { succeeded: 115 }, pools: { linux: { faults: 0 } } });
  });
});

describe("what GitHub says of a runner", () => {
  it("replaces runners that lost their registrations in an incident, but only once it is over", async () => {
    const story = new Story({ linux: { minRunners: 3, maxRunners: 3 } });
    const zombies = await story.warm();
    const lift = story.github.impose("outage");
    for (const { name } of zombies) story.github.dropRegistration(name);
    await story.runFor("15m");
    story.expectHold("github-unavailable", /GitHub is unavailable/);
    expect(story.launched).toHaveLength(3);
    expect(story.sent(DELETE_POD)).toEqual([]);

    lift();
    await story.warm();
    expect(story.sent(READ_RUNNER, 404)).toHaveLength(3);
    await story.until(() => zombies.every(({ gone }) => gone), "7m");
    story.expectClean({ pools: { linux: { launched: 6, idle: 3, faults: 0 } } });
  });

  it("takes a 404 on removal as done", async () => {
    const story = new Story({ linux: { minRunners: 1 } });
    const [pod] = await story.warm();
    story.respond = (request, answer) => {
      const { id } = story.github.registration(pod.name) ?? {};
      if (id && DEREGISTER.test(lineOf(request))) story.github.dropRegistration(pod.name);
      return answer();
    };
    story.deploy({ pools: { linux: {} } });
    await story.runFor("20m");
    expect(story.sent(DEREGISTER).map(({ status }) => status)).toEqual([404]);
    expect(story.rows().runners.size).toBe(0);
    story.expectClean();
  });

  it("refills the minimum, with no fault, when GitHub removes idle runners and they exit 0", async () => {
    const story = new Story({ linux: { minRunners: 2, failureLimit: 1 } });
    const lift = story.github.impose("drop-idle-runners");
    await story.runFor("15m");
    lift();
    await story.warm();
    const exits = story.launched.map(({ object }) => object.status.containerStatuses[0].state.terminated);
    expect(exits.filter((exit) => exit?.exitCode === 0).length).toBeGreaterThanOrEqual(4);
    expect(new Set(story.endings().map(({ kind }) => kind))).toEqual(new Set(["dropped"]));
    expect(story.result().pools.linux).toMatchObject({ faults: 0, pausedSeconds: 0 });
  });

  it("removes nothing when the list of runners is incomplete or fails, and asks by id", async () => {
    const story = new Story({ linux: { minRunners: 1 } });
    await story.working({ runs: "15m" });
    await story.warm();
    const before = namesOf(story.runners.live("linux"));
    const listWith = (change) => (request, answer) =>
      LIST_RUNNERS.test(lineOf(request)) ? change(answer()) : answer();

    story.respond = listWith(() => ({
      status: 200,
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ total_count: 2, runners: [] }),
    }));
    await story.runFor("5m");
    expect(story.sent(READ_RUNNER, 200).length).toBeGreaterThanOrEqual(2);
    story.respond = listWith(() => refusal(502, "Bad Gateway"));
    await story.runFor("5m");
    expect(story.sent(LIST_RUNNERS, 502)).not.toEqual([]);

    expect(namesOf(story.runners.live("linux"))).toEqual(before);
    expect([...story.sent(DEREGISTER), ...story.sent(DELETE_POD)]).toEqual([]);
    await story.runFor("3m");
    story.expectClean({ jobs: { succeeded: 1 } });
  });

  it("leaves an offline runner that someone registered by hand, while removing its own stray", async () => {
    const story = new Story({ linux: { minRunners: 1 } });
    story.apply({ foreign: { count: 2 } });
    const foreign = story.github.registrations;
    for (const runner of foreign) runner.online = false;
    const [own] = await story.warm();
    story.cluster.interrupt(own.name, "delete");
    story.forgetRow(own.name);
    await story.runFor("30m");
    expect(story.github.registration(own.name)).toBeUndefined();
    expect(story.github.registrations.filter((runner) => runner.foreign)).toEqual(foreign);
    expect(foreign).toHaveLength(2);
    story.expectClean({ pools: { linux: { idle: 1 } } });
  });
});
