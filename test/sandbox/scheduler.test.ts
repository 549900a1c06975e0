import { setTimeout } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { randomStreams } from "../../lib/sandbox/random.ts";
import { Scheduler } from "../../lib/sandbox/scheduler.ts";

describe("the scheduler", () => {
  it("runs steps by their time, then in the order asked, and skips cancelled ones", async () => {
    const scheduler = new Scheduler({ start: 1000 });
    const ran = [];
    const note = (name) => () => ran.push([name, scheduler.now()]);
    scheduler.after(20, note("last"));
    scheduler.after(10, note("first"));
    scheduler.resume(10, note("second"));
    scheduler.after(15, note("cancelled"))();
    scheduler.after(21, note("too late"));

    await scheduler.runFor(20);

    expect(ran).toEqual([
      ["first", 1010],
      ["second", 1010],
      ["last", 1020],
    ]);
  });

  it("holds time still until a long promise chain has come to wait", async () => {
    const scheduler = new Scheduler({ start: 0 });
    let endedAt: number | undefined;
    scheduler.resume(5, async () => {
      for (let link = 0; link < 1000; link++) await Promise.resolve();
      endedAt = scheduler.now();
    });
    scheduler.after(6, () => {});

    await scheduler.runFor(10);

    expect(endedAt).toBe(5);
  });

  it("holds time still during real I/O", async () => {
    const scheduler = new Scheduler({ start: 0 });
    const ran = [];
    scheduler.perform(5, async () => {
      await setTimeout(10);
      ran.push(scheduler.now());
    });
    scheduler.after(6, () => ran.push(scheduler.now()));

    await scheduler.runFor(10);

    expect(ran).toEqual([5, 6]);
  });

  it("lets real timers fire first when it is paced", async () => {
    // On a busy machine it could fall behind, and then it rightly waits for nothing.
    const stopped = vi.spyOn(performance, "now").mockReturnValue(0);
    onTestFinished(() => stopped.mockRestore());
    const scheduler = new Scheduler({ start: 0, speed: 10_000 });
    const ran = [];
    scheduler.after(1, () => void setTimeout(1).then(() => ran.push("real")));
    scheduler.after(300_000, () => ran.push("virtual"));

    await scheduler.runFor(300_000);

    expect(ran).toEqual(["real", "virtual"]);
  });

  it("stops with the error of a step that throws", async () => {
    const scheduler = new Scheduler({ start: 0 });
    scheduler.after(1, () => {
      throw new Error("broken step");
    });
    await expect(scheduler.runFor(10)).rejects.toThrow("broken step");
  });

  it("refuses to run twice at once", async () => {
    const scheduler = new Scheduler({ start: 0 });
    const first = scheduler.runFor(10);
    await expect(scheduler.runFor(10)).rejects.toThrow("already running");
    await first;
  });
});

describe("random streams", () => {
  it("repeat for a seed and differ from one another", () => {
    const [one, again] = [randomStreams(7), randomStreams(7)];
    const first = one()();
    expect(again()()).toBe(first);
    expect(one()()).not.toBe(first);
  });

  it("spread the first draws of neighbouring seeds", () => {
    const tenths = Array.from({ length: 100 }, (_, seed) => Math.floor(randomStreams(seed)()() * 10));
    expect(new Set(tenths).size).toBe(10);
  });
});
