import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parseScenario } from "../../lib/sandbox/scenario/scenario.ts";
import { simulate } from "../../lib/sandbox/scenario/simulate.ts";
import { createWorld } from "../../lib/sandbox/world.ts";
import { rollcall } from "../support/command.ts";

const DIRECTORY = "test/fixtures/scenarios";
const load = (name) => parseScenario(readFileSync(join(DIRECTORY, name), "utf8"), join(DIRECTORY, name));

describe.each(readdirSync(DIRECTORY))("%s", (name) => {
  it.each([1, 2, 3])("meets its expectations with seed %i", async (seed) => {
    const { missed, errors } = await simulate(load(name), seed);
    expect(missed).toEqual([]);
    expect(errors).toMatchObject({ invocations: 0, deadLetters: 0 });
  });
});

/** What a scenario needs changed to run on scale sets. */
const DIFFERENCES = {
  // Only the listener polls a scale set, so it cannot be off.
  "evictions-never-count.yaml": () => ({ world: { listener: true } }),
  // A set that was stuck takes one job at a time for ten more minutes, so most later jobs go to the standby too.
  // GitHub learns that it is stuck from the poll after the next audit, and until then picks a set by lot.
  "failover-between-clusters.yaml": (scenario) => ({
    events: scenario.events.map((event) => (event.at === "2m" ? { ...event, at: "3m10s" } : event)),
    expect: { ...scenario.expect, "pools.standby.launched": 6 },
  }),
  // A job is assigned to the set and then to a runner, and each step takes the world's `pickup` of 11 s.
  "slow-runner-keeps-its-job.yaml": (scenario) => ({
    expect: { ...scenario.expect, "jobs.waitMax": { max: scenario.expect["jobs.waitMax"].max + 11 } },
  }),
};

function onScaleSets(name) {
  const scenario = load(name);
  const pools = Object.fromEntries(
    Object.entries(scenario.config.pools).map(([key, pool]) => [key, { ...pool, source: "scale-set" }]),
  );
  return { ...scenario, config: { ...scenario.config, pools }, ...DIFFERENCES[name]?.(scenario) };
}

describe("with every pool as a scale set", () => {
  // A scale set takes no demand from webhooks, so losing them shows nothing.
  const names = readdirSync(DIRECTORY).filter((name) => name !== "webhooks-lost.yaml");

  it.each(names)("%s meets its expectations", async (name) => {
    const { missed, errors } = await simulate(onScaleSets(name), 1);
    expect(missed).toEqual([]);
    expect(errors).toMatchObject({ invocations: 0, deadLetters: 0 });
  });
});

describe("a scenario", () => {
  it("is refused if it has a scale set and no listener", () => {
    const text = `
      config: { pools: { linux: { source: scale-set } } }
      world: { listener: false }
      duration: 5m`;
    expect(() => parseScenario(text, "s.yaml")).toThrow(
      "s.yaml:3 world.listener: cannot be false: pool linux has source: scale-set",
    );
  });

  it("runs a pool in a runner group and namespace of its own", async () => {
    const text = `
      config: { pools: { big.x64: { minRunners: 1, runnerGroup: builds, namespace: builds } } }
      duration: 5m
      expect: { pools.big.x64.idle: 1 }`;
    expect((await simulate(parseScenario(text, "s.yaml"), 1)).missed).toEqual([]);
  });
});

describe("a seed", () => {
  async function trace(seed) {
    const { config, events } = load("pools-are-isolated.yaml");
    const world = createWorld({ config, seed });
    world.schedule(events);
    await world.runFor("10m");
    return JSON.stringify([world.result(), world.logs, world.ledger.items()]);
  }

  it("gives the same result, logs and ledger each time, and another seed does not", async () => {
    const first = await trace(7);
    expect(await trace(7)).toBe(first);
    expect(await trace(8)).not.toBe(first);
  });
});

describe("rollcall simulate", () => {
  const scenario = (succeeded) => `
    config: { pools: { linux: {} } }
    duration: 5m
    events: [{ at: 0s, jobs: { count: 2, labels: [linux], runs: 1m } }]
    expect: { jobs.succeeded: ${succeeded} }`;
  const run = (input, ...flags) => rollcall(["simulate", "-", ...flags], input);

  it("prints the same JSON in any process, whatever key it made", async () => {
    const { status, stdout } = run(scenario(2), "--json", "--seed", "5");
    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toEqual(await simulate(parseScenario(scenario(2), "s.yaml"), 5));
  });

  it("exits 1 and names a missed expectation", () => {
    const { status, stdout } = run(scenario(3));
    expect(stdout).toContain("MISSED jobs.succeeded: expected 3, got 2");
    expect(status).toBe(1);
  });
});
