import { describe, expect, it } from "vitest";
import { MINUTE, SECOND } from "../../lib/core/util/time.ts";
import { MemoryStore } from "../../lib/sandbox/aws/memory-store.ts";
import { Throughput } from "../../lib/sandbox/aws/throughput.ts";
import { Host } from "../../lib/sandbox/host.ts";
import { randomStreams } from "../../lib/sandbox/random.ts";
import { Scheduler } from "../../lib/sandbox/scheduler.ts";

const KIB = 1024;
const itemOf = (pk, sk, kib) => ({ pk, sk, rev: "1", text: "x".repeat(kib * KIB - 100) });

function account(handlers = {}, concurrency = undefined) {
  const loop = new Scheduler({ start: 0 });
  const throughput = new Throughput(loop);
  const store = throughput.limit(new MemoryStore());
  const deployment = { id: "a", pools: [] };
  const host = new Host({
    loop,
    random: randomStreams(1)(),
    deployment,
    handlers,
    concurrency,
    outside: { store },
  });
  return { loop, throughput, store, host, post: () => host.postWebhook({ headers: {}, body: "" }) };
}

describe("a partition of the simulated table", () => {
  it("refuses writes past 1,000 units until the next second, and other partitions go on", async () => {
    const { loop, store, throughput } = account();
    for (let count = 0; count < 10; count++) await store.put(itemOf("hot", "a", 100), "any");

    await expect(store.put(itemOf("hot", "b", 1), "any")).rejects.toThrow("Throughput exceeds");
    expect(await store.put(itemOf("cold", "b", 1), "any")).toBe(true);
    await loop.runFor(SECOND);
    expect(await store.put(itemOf("hot", "b", 1), "any")).toBe(true);
    expect(throughput.busiest.get("hot")).toEqual({ read: 0, write: 1000 });
  });

  it("refuses reads past 3,000 units", async () => {
    const { store } = account();
    for (const sk of ["a", "b"]) await store.put(itemOf("hot", sk, 200), "any");
    for (let count = 0; count < 30; count++) await store.query("hot");

    await expect(store.get({ pk: "hot", sk: "a" })).rejects.toThrow("Throughput exceeds");
  });

  it("bills a refused write and a delete by the stored item", async () => {
    const { store, throughput } = account();
    await store.put(itemOf("p", "a", 7), "any");
    await store.put({ ...itemOf("p", "a", 1), rev: "2" }, "absent");
    await store.delete({ pk: "p", sk: "a" }, "any");

    expect(throughput.busiest.get("p").write).toBe(21);
  });

  it.each([
    [11, 0],
    [100, 1],
  ])(
    "is retried as the SDK does it: of %i writes of 100 units at once, at least %i fail",
    async (count, least) => {
      const { loop, throughput, post } = account({
        webhook: (runtime) => async () => {
          await runtime.store.put(itemOf("hot", "a", 100), "any");
          return {};
        },
      });
      const answers = Array.from({ length: count }, post);
      await loop.runFor(MINUTE);

      const failed = (await Promise.all(answers)).filter(({ status }) => status === 502);
      expect(throughput.throttled).toBeGreaterThan(0);
      expect(Math.sign(failed.length)).toBe(least);
    },
  );
});

describe("the simulated account's concurrency", () => {
  const sleeping = (duration, ran) => (runtime) => async (event) => {
    ran.push({ at: runtime.clock.now(), event });
    await runtime.clock.sleep(duration);
    return { batchItemFailures: [] };
  };

  it("answers a webhook past the limit with 429, and tries a wake and an EC2 event again", async () => {
    const ran = [];
    const handlers = {
      webhook: sleeping(5 * SECOND, []),
      reconciler: sleeping(0, ran),
      interruption: sleeping(0, ran),
    };
    const { loop, host, post } = account(handlers, 2);
    const answers = [post(), post(), post()];
    host.queue.send("wake");
    host.putEvent({});
    await loop.runFor(MINUTE);

    expect((await Promise.all(answers)).map(({ status }) => status)).toEqual([200, 200, 429]);
    expect(ran.map(({ at }) => at)).toEqual([5020, 7000]);
  });

  it("runs five reconcilers at most", async () => {
    const ran = [];
    const { loop, host } = account({ reconciler: sleeping(SECOND, ran) });
    for (let count = 0; count < 200; count++) host.queue.send("wake");
    await loop.runFor(MINUTE);

    expect(host.concurrency.peak).toBe(5);
    expect(ran.flatMap(({ event }) => event.Records)).toHaveLength(200);
  });
});
