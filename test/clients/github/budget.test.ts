import { describe, expect, it } from "vitest";
import { denialOf, EMPTY_BUDGET, mergeLimits, withPause } from "../../../lib/clients/github/budget/budget.ts";
import { book, NO_CALLS } from "../../../lib/clients/github/budget/recent-calls.ts";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { itemKeys } from "../../../lib/ledger/item-keys.ts";
import { sizeOfAttributes } from "../../../lib/sandbox/aws/memory-store.ts";
import { createWorld } from "../../../lib/sandbox/world.ts";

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

  it("fails no pass and leaves half of each partition's capacity when 200 pools want it at once", async () => {
    const pools = Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`pool-${index}`, {}]));
    const world = createWorld({ config: { pools }, quirks: { pointsPerMinute: 9000 } });
    const units = { put: new Map(), get: new Map() };
    world.host.calls.observe = ({ service, operation, target, item }, _, answer) => {
      if (service !== "store" || !/^(calls#|shared\/)/.test(target) || !units[operation]) return;
      const partition = target.startsWith("shared/") ? "shared" : target;
      const key = `${Math.floor(world.scheduler.now() / SECOND)} ${partition}`;
      const cost = item ? sizeOfAttributes(item) / 1024 : answer ? sizeOfAttributes(answer) / 4096 : 1;
      units[operation].set(key, (units[operation].get(key) ?? 0) + Math.ceil(cost));
    };
    for (const pool of Object.keys(pools)) world.github.queueJobs(burst(pool, 1));
    await world.runFor("100s");
    expect(world.result().errors).toMatchObject({ invocations: 0, logged: 0 });
    expect(world.github.jobs.every(({ status }) => status === "in_progress")).toBe(true);
    expect(Math.max(...units.put.values())).toBeLessThan(500);
    expect(Math.max(...units.get.values())).toBeLessThan(1500);
  });

  it("keeps an endpoint's calls within one write unit, and forgets none of them early", () => {
    const route = "POST /enterprises/{enterprise}/actions/runners/generate-jitconfig";
    const start = Date.UTC(2027, 0, 1) + 1;
    const admitted = [];
    let recent = NO_CALLS;
    for (let index = 0; index < 2000; index++) {
      const now = start + index * 97;
      const request = { route, priority: "launch", account: "registration", pool: `pool-${index % 200}` };
      const booked = book(recent, [request], now);
      recent = booked.recent;
      if (!booked.denials[0]) admitted.push(now);
      const { pk, sk } = itemKeys.recentCalls(`https://github.com/${"a".repeat(39)}#app-1234567`, route);
      const item = { ...recent, pk, sk, rev: "123456789", schema: 1, ttl: 1_800_000_001 };
      expect(sizeOfAttributes(item)).toBeLessThanOrEqual(1024);
    }
    expect(admitted.length).toBeGreaterThanOrEqual(3 * 180);
    expect(Math.min(...admitted.slice(180).map((at, index) => at - admitted[index]))).toBeGreaterThan(MINUTE);
  });

  it("registers the runners of queued jobs at once while hundreds of spares wait their turn", async () => {
    const world = createWorld({ config: { pools: { warm: { minRunners: 200 }, cold: {} } } });
    while (world.github.counters.registrations < 90) await world.runFor("5s");
    await world.runFor("5s");
    const jobs = world.github.queueJobs(burst("cold", 40));
    const own = world.github.queueJobs(burst("warm", 120));
    await world.runFor("30s");
    expect(lastStart([...jobs, ...own])).toBeLessThan(20 * SECOND);
    expect(world.logs.some(({ message }) => message.includes("Cannot register spare runners"))).toBe(true);
    expect(world.github.counters.rateLimitRefusals).toBe(0);
  });

  it("leaves half of an endpoint's minute, and a tenth of the hour, to launches and withdrawals", () => {
    const removals = (priority) =>
      Array.from({ length: 200 }, () => ({ route: "DELETE /", priority, account: "installation" }));
    const passed = ({ denials }) => denials.filter((denial) => !denial).length;
    const routine = book(NO_CALLS, removals("upkeep"), 0);
    expect([passed(routine), passed(book(routine.recent, removals("launch"), 1))]).toEqual([90, 90]);

    const registration = { resource: "its-own", limit: 10_000, remaining: 1000, resetAt: 1e6 };
    const budget = mergeLimits({ rateLimits: { registration } });
    const denied = (priority) => Boolean(denialOf(budget, { priority, account: "registration" }, 0));
    expect([denied("upkeep"), denied("launch")]).toEqual([true, false]);
  });

  it("keeps each resource's count apart, whichever call reported it", () => {
    const core = { resource: "core", limit: 5000, remaining: 100, resetAt: 1e6 };
    const other = { resource: "actions_runner_registration", limit: 10_000, remaining: 9999, resetAt: 2e6 };
    const budget = mergeLimits(
      ...[{ installation: core }, { installation: other }, { app: { ...other, resource: "core" } }].map(
        (rateLimits) => ({ rateLimits }),
      ),
    );
    expect(denialOf(budget, { priority: "upkeep", account: "installation" }, 0).detail).toMatch(
      /^100 of 5000/,
    );
  });

  it("keeps to a pause that the release before it stored", async () => {
    const world = createWorld({ config: { pools: { linux: {} } } });
    await world.runFor("2m");
    const { pk, sk } = world.ledger.items().find((item) => item.sk.startsWith("budget#"));
    const now = world.scheduler.now();
    const stored = {
      pause: { until: now + 2 * MINUTE, detail: "slow down", strikes: 1 },
      rateLimits: { installation: { resource: "core", limit: 5000, remaining: 4000, resetAt: now + 1e6 } },
      spent: { "GET /": [{ from: now, to: now, count: 1 }] },
      waiting: [],
    };
    await world.ledger.put({ pk, sk, schema: 1, rev: "earlier", ...stored }, "any");
    const { requests } = world.github.counters;
    const [job] = world.github.queueJobs(burst("linux", 1));
    await world.runFor("115s");
    expect([pk, world.github.counters.requests]).toEqual(["shared", requests]);
    await world.runFor("1m");
    expect(job.status).toBe("in_progress");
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
      const budget = mergeLimits({
        rateLimits: { registration: core, installation: { ...core, remaining } },
      });
      const priorities = ["launch", "upkeep", "recovery", "routine"];
      const requests = priorities.map((priority) => ({
        route: "GET /",
        priority,
        account: priority === "launch" ? "registration" : "installation",
      }));
      const denials = requests.map((request) => denialOf(budget, request, 0));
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
