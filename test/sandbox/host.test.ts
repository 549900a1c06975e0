import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../lib/core/util/time.ts";
import { scheduledEvent } from "../../lib/sandbox/aws/events.ts";
import { NO_ANSWER } from "../../lib/sandbox/calls.ts";
import { Host } from "../../lib/sandbox/host.ts";
import { randomStreams } from "../../lib/sandbox/random.ts";
import { Scheduler } from "../../lib/sandbox/scheduler.ts";

const request = { method: "POST", url: "https://github.test/runners", headers: {}, timeout: 3 * SECOND };
const ok = { status: 200, headers: {}, body: "" };

function hosting(handlers, { seed = 1, answer = ok } = {}) {
  const loop = new Scheduler({ start: 0 });
  const effects = [];
  const failures = [];
  const send = () => {
    effects.push(loop.now());
    return answer;
  };
  const host = new Host({
    loop,
    random: randomStreams(seed)(),
    deployment: { id: "old", pools: [] },
    handlers,
    outside: { route: () => ({ service: "github", send }) },
  });
  host.on("failure", (failure) => failures.push(failure));
  const post = () => host.postWebhook({ headers: {}, body: "" });
  return { loop, host, effects, failures, post };
}

/** Answers with the number of its container and the id of its deployment, after a sleep. */
function sleeper(duration) {
  let containers = 0;
  return ({ clock, deployment }) => {
    const container = ++containers;
    return async () => {
      await clock.sleep(duration());
      return { body: `${container} ${deployment.id}` };
    };
  };
}

describe("containers", () => {
  it("are made for concurrency and then reused", async () => {
    const { loop, post } = hosting({ webhook: sleeper(() => SECOND) });
    const answers = [post(), post()];
    await loop.runFor(MINUTE);
    answers.push(post());
    await loop.runFor(MINUTE);
    expect((await Promise.all(answers)).map(({ body }) => body)).toEqual(["1 old", "2 old", "2 old"]);
  });

  it("are thrown away at the timeout", async () => {
    const sleeps = [11 * SECOND, SECOND];
    const { loop, post, failures } = hosting({ webhook: sleeper(() => sleeps.shift()) });
    const first = post();
    await loop.runFor(MINUTE);
    const second = post();
    await loop.runFor(MINUTE);
    expect((await first).status).toBe(502);
    expect((await second).body).toBe("2 old");
    expect(failures).toMatchObject([{ kind: "timed-out", function: "webhook", at: 10 * SECOND }]);
  });

  it("finish on the old deployment while new ones start on the new", async () => {
    const { loop, host, post } = hosting({ webhook: sleeper(() => 5 * SECOND) });
    const answers = [post()];
    await loop.runFor(SECOND);
    host.deploy({ id: "new", pools: [] });
    await loop.runFor(MINUTE);
    answers.push(post());
    await loop.runFor(MINUTE);
    expect((await Promise.all(answers)).map(({ body }) => body)).toEqual(["1 old", "2 new"]);
  });
});

describe("an outside call", () => {
  async function calling(mishap, options) {
    const seen = [];
    const webhook =
      ({ transport, clock }) =>
      async () => {
        const outcome = await transport.send(request).then(
          () => "answered",
          (error) => error.name,
        );
        seen.push({ outcome, at: clock.now() });
        return {};
      };
    const hosted = hosting({ webhook }, options);
    hosted.host.calls.interfere = () => mishap;
    hosted.post();
    await hosted.loop.runFor(MINUTE);
    return { ...hosted, seen };
  }

  it("takes effect midway", async () => {
    const { effects, seen } = await calling(undefined);
    expect(effects[0]).toBeGreaterThan(0);
    expect(seen).toEqual([{ outcome: "answered", at: 2 * effects[0] }]);
  });

  it.each([
    [{ kind: "fail", when: "before" }, 0, ["Error"]],
    [{ kind: "fail", when: "after" }, 1, ["Error"]],
    [{ kind: "kill", when: "before" }, 0, []],
    [{ kind: "kill", when: "after" }, 1, []],
    [{ kind: "stall", when: "after", duration: SECOND }, 1, ["answered"]],
    [{ kind: "stall", when: "before", duration: 5 * SECOND }, 1, ["TimeoutError"]],
  ])("that meets %j takes effect %i times and ends as %j", async (mishap, times, outcomes) => {
    const { effects, seen, failures } = await calling(mishap);
    expect(effects).toHaveLength(times);
    expect(seen.map(({ outcome }) => outcome)).toEqual(outcomes);
    expect(failures.map(({ kind }) => kind)).toEqual(mishap.kind === "kill" ? ["killed"] : []);
  });

  it("that is never answered rejects at its timeout", async () => {
    const { seen } = await calling(undefined, { answer: NO_ANSWER });
    expect(seen).toEqual([{ outcome: "TimeoutError", at: request.timeout }]);
  });
});

describe("the queue", () => {
  function consuming(fails = () => false) {
    const batches = [];
    const reconciler =
      ({ clock }) =>
      async ({ Records }) => {
        batches.push({ second: Math.floor(clock.now() / SECOND), bodies: Records.map(({ body }) => body) });
        const failed = Records.filter(({ body }) => fails(body));
        return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) };
      };
    return { ...hosting({ reconciler }), batches };
  }

  it("delivers in batches of at most ten, and delayed messages later", async () => {
    const { loop, host, batches } = consuming();
    host.queue.send("later", 30);
    for (let sent = 0; sent < 12; sent++) host.queue.send("now");
    await loop.runFor(MINUTE);
    expect(batches.map(({ second, bodies }) => [second, bodies.length])).toEqual([
      [0, 10],
      [0, 2],
      [30, 1],
    ]);
  });

  it("redelivers only the failed message, until it is a dead letter", async () => {
    const { loop, host, batches } = consuming((body) => body === "bad");
    host.queue.send("good");
    host.queue.send("bad");
    await loop.runFor(90 * MINUTE);
    expect(batches[1]).toEqual({ second: 720, bodies: ["bad"] });
    expect(host.queue.deadLetters).toEqual(["bad"]);
  });

  it.each([-1, 0.5, 901])("refuses a delay of %d seconds, as SQS does", (delay) => {
    expect(() => consuming().host.queue.send("wake", delay)).toThrow("DelaySeconds");
  });
});

describe("the event bus", () => {
  it("retries a failed invocation twice", async () => {
    const { loop, host, failures } = hosting({ interruption: () => () => Promise.reject(new Error("down")) });
    host.putEvent(scheduledEvent(0));
    await loop.runFor(30 * MINUTE);
    expect(failures.map(({ at }) => at)).toEqual([0, MINUTE, 3 * MINUTE]);
  });

  it("fires the audit each minute, at a point that the seed sets", async () => {
    async function audits(seed) {
      const times = [];
      const audit =
        ({ clock }) =>
        async () =>
          times.push(clock.now());
      const { loop, host } = hosting({ audit }, { seed });
      host.startSchedule();
      await loop.runFor(3 * MINUTE);
      return times;
    }
    const [first, ...rest] = await audits(1);
    expect(rest).toEqual([first + MINUTE, first + 2 * MINUTE]);
    expect((await audits(2))[0]).not.toBe(first);
  });
});
