import { describe, expect, it } from "vitest";
import { admit, EMPTY_BUDGET, mergeAllowances, withPause } from "../../lib/core/budget.ts";
import { MINUTE, SECOND } from "../../lib/core/time.ts";
import { createWorld } from "../../lib/sandbox/world.ts";

const burst = (label, count) => ({ count, labels: [label], runs: 20 * MINUTE });
const lastStart = (jobs) => Math.max(...jobs.map(({ startedAt, queuedAt }) => startedAt - queuedAt));

describe("the GitHub budget", () => {
  it("registers a burst about as fast as GitHub allows, and is never refused", async () => {
    const world = createWorld({ config: { pools: { linux: {} } } });
    const jobs = world.github.queueJobs(burst("linux", 500));
    await world.runFor("20s");
    expect(world.result().pools.linux.launched).toBe(500);
    expect(world.logs.some(({ fields }) => fields.hold === "github-rate-limited")).toBe(true);
    await world.runFor("3m");
    // The third 180 cannot be registered before two minutes have passed.
    expect(lastStart(jobs)).toBeLessThan(150 * SECOND);
    expect(world.github.counters).toMatchObject({ registrations: 500, rateLimitRefusals: 0 });
  });

  it("does not let one pool's burst starve another", async () => {
    const world = createWorld({ config: { pools: { loud: {}, quiet: {}, second: {} } } });
    world.github.queueJobs(burst("loud", 1000));
    await world.runFor("20s");
    const few = world.github.queueJobs(burst("quiet", 3));
    await world.runFor("10s");
    const many = world.github.queueJobs(burst("second", 150));
    await world.runFor("3m");
    expect(lastStart(few)).toBeLessThan(20 * SECOND);
    expect(lastStart(many)).toBeLessThan(130 * SECOND);
    expect(world.github.counters.rateLimitRefusals).toBe(0);
  });

  it("fails no pass when 200 pools all want it at once", async () => {
    const pools = Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`pool-${index}`, {}]));
    const world = createWorld({ config: { pools }, quirks: { pointsPerMinute: 9000 } });
    for (const [index, pool] of Object.keys(pools).entries()) {
      world.scheduler.after(index * 3, () => world.github.queueJobs(burst(pool, 1)));
    }
    await world.runFor("90s");
    expect(world.result().errors).toMatchObject({ invocations: 0, logged: 0 });
    expect(world.github.jobs.every(({ status }) => status === "in_progress")).toBe(true);
  });

  it("paces a large scale-down, so that it brings no pause on launches", async () => {
    const world = createWorld({ config: { pools: { linux: { minRunners: 400 } } } });
    await world.runFor("6m");
    world.deploy({ pools: { linux: {} } });
    await world.runFor("12m");
    expect(world.result()).toMatchObject({ pools: { linux: { launched: 400, idle: 0 } }, leaked: 0 });
    expect(world.github.counters.rateLimitRefusals).toBe(0);
  });

  it.each([403, 429])(
    "makes no call from any invocation during a pause asked for with %i",
    async (rateLimitStatus) => {
      const pools = { a: { minRunners: 1 }, b: {}, c: {} };
      const world = createWorld({ config: { pools }, quirks: { rateLimitStatus } });
      await world.runFor("2m");
      const pauses = new Set();
      const early = [];
      world.host.calls.interfere = ({ service, target }) => {
        const pause = world.ledger.items().find(({ sk }) => sk.startsWith("budget#")).pause;
        if (pause) pauses.add(pause.until);
        if (service === "github" && world.scheduler.now() < pause?.until) early.push(target);
      };
      world.apply({ github: "rate-limited", for: "10m" });
      world.schedule(
        Object.keys(pools).map((pool, index) => ({
          at: `${index * 7}s`,
          every: "25s",
          until: "9m",
          jobs: { count: 1, labels: [pool], runs: "10s" },
        })),
      );
      await world.runFor("20m");
      expect(pauses.size).toBeGreaterThan(5);
      expect(early).toEqual([]);
      expect(world.result().jobs).toMatchObject({ queued: 66, succeeded: 66 });
    },
  );

  it("serves launches last of all when the hourly limit runs low", () => {
    const allowed = (remaining) => {
      const core = { resource: "core", limit: 5000, remaining: 4000, resetAt: 1e6 };
      const allowances = mergeAllowances({ registration: core }, { installation: { ...core, remaining } });
      const priorities = ["launch", "upkeep", "recovery", "routine"];
      const requests = priorities.map((priority) => ({
        route: "GET /",
        priority,
        account: priority === "launch" ? "registration" : "installation",
      }));
      const { denials } = admit({ ...EMPTY_BUDGET, allowances }, requests, 0);
      return priorities.filter((_, index) => !denials[index]);
    };
    expect([3000, 2000, 1000, 100, 10].map((remaining) => allowed(remaining).length)).toEqual([
      4, 3, 2, 1, 0,
    ]);
    expect(allowed(100)).toEqual(["launch"]);
  });

  it("pauses for longer each time that GitHub asks without saying how long", () => {
    let budget = EMPTY_BUDGET;
    const lengths = [];
    for (let now = 0; lengths.length < 6; now = budget.pause.until) {
      budget = withPause(withPause(budget, undefined, "", now), undefined, "", now + 1);
      lengths.push((budget.pause.until - now) / MINUTE);
    }
    expect(lengths).toEqual([1, 2, 4, 8, 15, 15]);
  });
});
