import { expect, it, onTestFinished, vi } from "vitest";
import { SharedBudget } from "../../../lib/clients/github/budget/shared-budget.ts";
import { Ledger } from "../../../lib/ledger/ledger.ts";
import { MemoryStore, sizeOfAttributes } from "../../../lib/sandbox/aws/memory-store.ts";

it.each([2, 10])(
  "lets 200 invocations book in one instant within half a partition's limits, at %i ms a call",
  async (latency) => {
    vi.useFakeTimers({ now: Date.UTC(2027, 0, 1) });
    onTestFinished(() => vi.useRealTimers());
    const sleep = (duration) => new Promise((resolve) => setTimeout(resolve, duration));
    let seed = 1;
    const random = () => {
      seed = (seed * 48_271) % 2_147_483_647;
      return seed / 2_147_483_647;
    };
    const memory = new MemoryStore();
    const units = { get: new Map(), put: new Map() };
    const metered = (operation) => async (item, when) => {
      await sleep(latency / 2);
      const answer = await memory[operation](item, when);
      const cost =
        operation === "put" ? sizeOfAttributes(item) / 1024 : sizeOfAttributes(answer ?? item) / 4096;
      const key = `${item.pk} ${Math.floor(Date.now() / 1000)}`;
      units[operation].set(key, (units[operation].get(key) ?? 0) + Math.ceil(cost));
      await sleep(latency / 2);
      return answer;
    };
    const ledger = new Ledger({ get: metered("get"), put: metered("put") }, random);
    const pools = Array.from({ length: 200 }, (_, index) => `pool-${index}`);
    const runtime = { clock: { now: () => Date.now(), sleep }, random, deployment: { pools } };
    const outcomes = [];
    for (const pool of pools) {
      new SharedBudget(ledger, runtime, "https://github.com/acme#app-1")
        .spend({ route: "POST /runners", priority: "launch", account: "registration", pool })
        .then(
          () => "booked",
          (error) => error.name,
        )
        .then((outcome) => outcomes.push(outcome));
    }
    await vi.advanceTimersByTimeAsync(20_000);

    expect(outcomes.sort()).toEqual([...Array(20).fill("TransientError"), ...Array(180).fill("booked")]);
    expect(Math.max(...units.put.values())).toBeLessThan(500);
    expect(Math.max(...units.get.values())).toBeLessThan(1500);
  },
);
