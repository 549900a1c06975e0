import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { decode } from "../../../lib/ledger/ledger.ts";
import {
  ACKNOWLEDGE,
  ACQUIRE,
  asSet,
  CHANGE_SET,
  OPEN_SESSION,
  POLL,
  SetStory,
} from "../../support/set-story.ts";
import { isCall, lineOf, refusal, waitOf } from "../../support/story.ts";

/** The assignment, a pod's start, the runner's connection and the pickup come to 19 s. */
const USUAL_WAIT = 22 * SECOND;

describe("a message is in the ledger before it is acknowledged", () => {
  const storesDemand = ({ item }) => item?.sk.startsWith("scale-set#") && decode(item).report?.assigned === 1;

  it.each([
    ["the store fails", storesDemand, { when: "before", kind: "fail" }],
    ["the store's reply is lost", storesDemand, { when: "after", kind: "fail" }],
    ["the listener dies before storing", storesDemand, { when: "before", kind: "kill" }],
    ["the listener dies after storing", storesDemand, { when: "after", kind: "kill" }],
    ["the listener dies on acknowledging", ACKNOWLEDGE, { when: "after", kind: "kill" }],
  ])("when %s", async (_, call, mishap) => {
    const story = await new SetStory({}, { honoursLastMessageId: false }).opened();
    const storedAtAcknowledgement = [];
    story.respond = ({ method, url }, answer) => {
      if (ACKNOWLEDGE.test(`${method} ${url}`)) {
        storedAtAcknowledgement.push(
          story.record.session.lastMessageId >= Number(url.match(/messages\/(\d+)/)[1]),
        );
      }
      return answer();
    };
    const struck = story.once(call, mishap);
    story.queue();
    await story.drained();
    expect(struck()).toBe(true);
    expect(new Set(storedAtAcknowledgement)).toEqual(new Set([true]));
    story.expectClean({ jobs: { succeeded: 1 }, pools: { linux: { launched: 1, faults: 0 } } });
  });
});

describe("the listener", () => {
  it.each([true, false])("hands over, and no job waits longer (may resume: %s)", async (resumesSession) => {
    const story = await new SetStory({}, { resumesSession }).opened();
    const first = story.record.listener;
    await story.runFor("11m");
    expect(story.record.listener).toBe(first);
    story.schedule([{ at: "0s", every: "7s", until: "4m", jobs: { labels: ["linux"], runs: "5s" } }]);
    await story.runFor("5m");
    expect(story.record.listener).not.toBe(first);
    expect(story.sent(OPEN_SESSION).map(({ status }) => status)).toEqual(resumesSession ? [200] : [200, 200]);
    // GitHub pairs jobs and runners by lot, so the nth start is measured from the nth job's arrival.
    const { jobs } = story.github;
    const starts = jobs.map(({ startedAt }) => startedAt).sort((a, b) => a - b);
    expect(Math.max(...jobs.map(({ queuedAt }, nth) => starts[nth] - queuedAt))).toBeLessThan(USUAL_WAIT);
    story.expectClean({ jobs: { succeeded: 35 }, errors: { invocations: 0, logged: 0 } });
  });

  it("keeps polling for a pool with no pods", async () => {
    const story = await new SetStory().opened();
    await story.runFor("20m");
    expect(story.launched).toEqual([]);
    expect(story.sent(POLL).length).toBeLessThan(30);
    expect(story.holds()).toEqual([]);
    expect(waitOf((await story.working()).job)).toBeLessThan(USUAL_WAIT);
  });

  it("waits out a session of its own whose reply was lost, and does not blame ARC", async () => {
    const story = new SetStory();
    story.once(OPEN_SESSION, { when: "after", kind: "fail" });
    const [job] = story.queue();
    await story.drained();
    expect(story.sent(OPEN_SESSION, 409)).not.toEqual([]);
    expect(waitOf(job)).toBeLessThan(3 * MINUTE);
    expect(story.logs.filter(({ message }) => message.includes("ARC"))).toEqual([]);
    expect(story.holds()).toEqual([]);
    story.expectClean({ jobs: { succeeded: 1 } });
  });

  it.each([
    ["session", (sets) => sets.expireSession("linux"), 2],
    ["queue token", (sets) => sets.expireTokens(["queue"]), 1],
    ["admin token", (sets) => sets.expireTokens(["admin"]), 1],
    ["tokens of every kind", (sets) => sets.expireTokens(), 1],
  ])("goes on without a word after the expiry of its %s", async (_, expire, sessions) => {
    const story = await new SetStory().opened();
    await story.working({ runs: "40s" });
    expire(story.github.scaleSets);
    expect(waitOf((await story.working({ runs: "10s" })).job)).toBeLessThan(USUAL_WAIT);
    await story.drained();
    expect(story.sent(OPEN_SESSION)).toHaveLength(sessions);
    expect(story.logs.filter(({ level, message }) => level !== "info" && /poll|token/.test(message))).toEqual(
      [],
    );
    story.expectClean({ jobs: { succeeded: 2 }, pools: { linux: { launched: 2, faults: 0 } } });
  });

  it("says that a session is held by a running ARC, changes nothing, and takes over once it is free", async () => {
    const story = new SetStory({ adoptScaleSet: true, minRunners: 1, labels: ["gpu"] });
    story.github.scaleSets.plant({ name: "linux", foreign: false });
    const release = story.github.scaleSets.holdSession("linux", { capacity: 5 });
    const [job] = story.queue();
    await story.runFor("4m");
    story.expectHold("session-held", /held by a running ARC/);
    expect([story.launched, story.sent(CHANGE_SET)]).toEqual([[], []]);
    expect(story.sets).toMatchObject([{ labels: ["linux"], session: { owner: "arc-listener" } }]);

    release();
    await story.until(() => job.status === "in_progress", "1m");
    expect(story.sets).toMatchObject([{ labels: ["linux", "gpu"] }]);
    expect(story.holds()).toEqual([]);
  });
});

describe("where jobs must be acquired", () => {
  it("they are, and they wait no longer for it", async () => {
    const story = await new SetStory({}, { assignment: "acquire" }).opened();
    const jobs = story.queue({ count: 3 });
    await story.drained();
    expect(story.sent(ACQUIRE, 200)).toHaveLength(1);
    expect(Math.max(...jobs.map(waitOf))).toBeLessThan(USUAL_WAIT);
    story.expectClean({ jobs: { succeeded: 3 } });
  });

  it("one whose offer went with an earlier session is acquired too", async () => {
    const story = await new SetStory({}, { assignment: "acquire", unackedReturn: false }).opened();
    // The simulated GitHub offers every job again to a new session, so offers are taken out on the way.
    const withoutOffers = (response) => {
      if (!response.body.includes("JobAvailable")) return response;
      if (story.sent(OPEN_SESSION).length === 1) story.github.scaleSets.expireSession("linux");
      return { ...response, body: JSON.stringify({ ...JSON.parse(response.body), body: "[]" }) };
    };
    story.host.calls.interfere = (call) =>
      isCall(call, POLL) ? { when: "after", kind: "answer", answer: withoutOffers } : undefined;
    await story.runFor("1m");
    const [job] = story.queue();
    await story.drained();
    expect(story.sent(OPEN_SESSION, 200)).toHaveLength(2);
    expect(story.sent(/acquirablejobs/, 200)).toHaveLength(1);
    expect(waitOf(job)).toBeLessThan(USUAL_WAIT);
    story.expectClean({ jobs: { succeeded: 1 } });
  });
});

describe("a call that GitHub always refuses", () => {
  const refusing = (story, pattern) => {
    story.respond = (request, answer) => (pattern.test(lineOf(request)) ? refusal(400, "No.") : answer());
  };

  it("leaves a set in use if it is a change of labels, and names those that are missing", async () => {
    const story = await new SetStory().opened();
    refusing(story, CHANGE_SET);
    story.deploy({ pools: { linux: asSet({ labels: ["x64"] }) } });
    await story.runFor("2m");
    story.queue();
    await story.drained();
    story.expectClean({ jobs: { succeeded: 1 } });
    story.expectHold("labels-dropped", /x64/);
  });

  it("is one standing hold if it is the poll, though each new connection works", async () => {
    const story = await new SetStory().opened();
    refusing(story, POLL);
    await story.runFor("8m");
    story.expectHold("github-refused", /Cannot poll the scale set/);
    expect(story.logs.filter(({ fields }) => fields.hold === "github-refused")).toHaveLength(1);
  });
});
