import { describe, expect, it } from "vitest";
import { createWorld } from "../../lib/sandbox/world.ts";

async function warm(minRunners, options = {}) {
  const world = createWorld({ config: { pools: { linux: { minRunners } } }, ...options });
  await world.runFor("3m");
  return world;
}

/** From here on no handler gets a call through, so only the sandbox acts. */
function stopRollcall(world) {
  world.host.calls.interfere = () => ({ kind: "kill", when: "before" });
}

describe("a world's result", () => {
  it("counts time below the minimum from the instant at which a runner dies", async () => {
    const world = await warm(2);
    expect(world.result().pools.linux).toMatchObject({ idle: 2, launched: 2, peak: 2, secondsBelowMin: 0 });

    stopRollcall(world);
    world.apply({ interrupt: { pool: "linux", how: "power-off" } });
    await world.runFor(12_345);

    expect(world.result().pools.linux).toMatchObject({ idle: 1, secondsBelowMin: 12.345 });
  });

  it("counts a dead runner's pod and Secret as leaked when nobody cleans up", async () => {
    const world = await warm(1);
    stopRollcall(world);
    world.apply({ jobs: { labels: ["linux"], runs: "10s" } });
    await world.runFor("1m");

    expect(world.runners.leaks().map((leak) => leak.split(" ")[0])).toEqual(["pod", "Secret"]);
    expect(world.result()).toMatchObject({ leaked: 2, jobs: { succeeded: 1 } });
  });

  it("shows failed invocations and dead letters", async () => {
    const world = await warm(0);
    world.host.calls.interfere = (_, { function: name }) =>
      name === "reconciler" ? { kind: "kill", when: "before" } : undefined;
    world.host.queue.send(JSON.stringify({ pool: "linux" }));
    await world.runFor("70m");

    const { errors } = world.result();
    expect(errors.deadLetters).toBeGreaterThan(0);
    expect(errors.messages).toContain("reconciler: killed");
  });
});

describe("a world's actions", () => {
  it("interrupt a busy runner first, then the oldest, and no node twice", async () => {
    const world = await warm(3);
    stopRollcall(world);
    const names = world.runners.live("linux").map(({ name }) => name);
    world.apply({ jobs: { labels: ["linux"], runs: "10m" } });
    await world.runFor("10s");
    const busy = world.github.jobs[0].runnerName;

    world.apply({ interrupt: { pool: "linux", how: "spot" } });
    world.apply({ interrupt: { pool: "linux", how: "spot", count: 5 } });

    expect(world.interrupted).toEqual([busy, ...names.filter((name) => name !== busy)]);
  });

  it("repeat up to and including `until`", async () => {
    const world = await warm(0);
    world.schedule([{ at: "1m", every: "1m", until: "3m", jobs: { labels: ["other"], runs: "1s" } }]);
    await world.runFor("10m");
    expect(world.result().jobs).toMatchObject({ queued: 3, unfinished: 3 });
  });

  it("refuse a pool that is not configured", () => {
    const world = createWorld({ config: { pools: { linux: {} } } });
    expect(() => world.apply({ break: { pool: "linx", how: "crash" } })).toThrow("unknown pool");
  });
});
