import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../lib/core/util/time.ts";
import { Concurrency, Lambda } from "../../lib/sandbox/aws/lambda.ts";
import { Calls, NO_ANSWER } from "../../lib/sandbox/calls.ts";
import { SandboxCluster } from "../../lib/sandbox/cluster/cluster.ts";
import { randomStreams } from "../../lib/sandbox/random.ts";
import { Scheduler } from "../../lib/sandbox/scheduler.ts";

const PODS = "https://cluster.invalid/api/v1/namespaces/runners/pods";

function setUp() {
  const loop = new Scheduler({ start: 0 });
  const random = randomStreams(1)();
  const cluster = new SandboxCluster({
    timeline: loop,
    random,
    namespaces: ["runners"],
    emit() {},
    podStart: 10 * SECOND,
    podsPerNode: 1,
  });
  const calls = new Calls(loop, random);
  const headers = {
    authorization: `Bearer ${cluster.token}`,
    "content-type": "application/merge-patch+json",
  };
  const send = (method, path, body) =>
    JSON.parse(cluster.handle({ method, url: PODS + path, headers, body: JSON.stringify(body) }).body);
  // Bound to no node that exists, so that only the test changes it.
  const spec = { nodeName: "elsewhere", containers: [{ name: "runner", image: "runner:1" }] };
  const add = (name, labels = {}) => send("POST", "", { metadata: { name, labels }, spec }).metadata;

  /** Reads a watch to its end in an invocation of its own. */
  function watch(query = "", timeout = 10 * MINUTE) {
    const seen = { events: [], told: [], end: undefined };
    const request = { method: "GET", url: `${PODS}?watch=true&${query}`, headers, timeout };
    const call = { service: "kubernetes", operation: "GET", target: request.url, request };
    const read = (caller) => async () => {
      seen.caller = caller;
      seen.stream = await calls.open(caller, call, () => cluster.handle(request) ?? NO_ANSWER);
      for await (const line of seen.stream.lines) {
        const event = JSON.parse(line);
        seen.events.push(event);
        seen.told.push(`${event.type} ${event.object.metadata.name ?? ""}`.trim());
      }
    };
    const options = { loop, timeout: 15 * MINUTE, createRuntime: (caller) => caller, onFailure() {} };
    new Lambda({ ...options, name: "listener", concurrency: new Concurrency(), createHandler: read })
      .invoke({})
      .then((outcome) => {
        seen.end = outcome;
      });
    return seen;
  }
  return { cluster, calls, send, add, watch, wait: (duration = SECOND) => loop.runFor(duration) };
}

describe("a watch", () => {
  it("starts with what exists, and follows objects into and out of its selector", async () => {
    const { add, send, watch, wait } = setUp();
    add("a", { ours: "yes" });
    add("b");
    const seen = watch("labelSelector=ours%3Dyes");
    await wait();
    send("PATCH", "/a", { metadata: { annotations: { note: "1" } } });
    send("PATCH", "/b", { metadata: { labels: { ours: "yes" } } });
    send("PATCH", "/a", { metadata: { labels: { ours: null } } });
    expect(seen.told).toEqual(["ADDED a"]);
    await wait();
    expect(seen.told).toEqual(["ADDED a", "MODIFIED a", "ADDED b", "DELETED a"]);
  });

  it("resumes after a version", async () => {
    const { add, send, watch, wait } = setUp();
    const { resourceVersion } = add("a");
    add("b");
    send("DELETE", "/a", { gracePeriodSeconds: 0 });
    const seen = watch(`resourceVersion=${resourceVersion}`);
    await wait();
    expect(seen.told).toEqual(["ADDED b", "MODIFIED a", "DELETED a"]);
  });

  it.each([
    ["has aged", ({ wait }) => wait(2 * MINUTE)],
    ["was expired", ({ cluster }) => cluster.expireHistory()],
  ])("gets a 410 inside a 200 when the history %s", async (_, forget) => {
    const world = setUp();
    const { resourceVersion } = world.add("a");
    world.add("b");
    await forget(world);
    const stale = world.watch(`resourceVersion=${resourceVersion}`);
    const fresh = world.watch(`resourceVersion=${world.send("GET", "").metadata.resourceVersion}`);
    await world.wait();
    expect(stale).toMatchObject({ stream: { status: 200 }, end: { kind: "returned" } });
    expect(stale.events).toMatchObject([{ type: "ERROR", object: { code: 410 } }]);
    expect(fresh).toMatchObject({ events: [], end: undefined });
  });

  it("gets bookmarks only if it asks, and ends cleanly at timeoutSeconds", async () => {
    const { cluster, watch, wait } = setUp();
    const [asking, plain] = [
      watch("timeoutSeconds=150&allowWatchBookmarks=true"),
      watch("timeoutSeconds=150"),
    ];
    await wait(151 * SECOND);
    expect(asking).toMatchObject({ told: ["BOOKMARK", "BOOKMARK"], end: { kind: "returned" } });
    expect(plain).toMatchObject({ told: [], end: { kind: "returned" } });
    expect(cluster.openWatches).toBe(0);
  });

  it.each([
    ["breaks when it is dropped", ({ cluster }) => cluster.dropWatches(), "threw"],
    ["breaks in an outage", ({ cluster }) => cluster.outage(), "threw"],
    ["breaks at its request's timeout", ({ wait }) => wait(10 * MINUTE), "threw"],
    ["ends when its reader closes it", (_, seen) => seen.stream.close(), "returned"],
    ["is closed when its reader dies", (_, seen) => seen.caller.kill(), "killed"],
  ])("%s", async (_, act, kind) => {
    const world = setUp();
    const seen = world.watch();
    await world.wait();
    expect(world.cluster.openWatches).toBe(1);
    await act(world, seen);
    await world.wait();
    expect(seen.end).toMatchObject({ kind });
    expect(world.cluster.openWatches).toBe(0);
  });

  it("gives a refusal as its one line", async () => {
    const { cluster, watch, wait } = setUp();
    cluster.rotateToken();
    const seen = watch();
    await wait();
    expect(seen).toMatchObject({ stream: { status: 401 }, events: [{ kind: "Status", code: 401 }] });
  });

  it("leaves nothing open when the answer to its opening is lost", async () => {
    const { cluster, calls, watch, wait } = setUp();
    calls.interfere = () => ({ when: "after", kind: "fail" });
    const seen = watch();
    await wait();
    expect(seen.end).toMatchObject({ kind: "threw" });
    expect(cluster.openWatches).toBe(0);
  });
});
