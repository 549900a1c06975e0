import { describe, expect, it } from "vitest";
import { createWorld } from "../../lib/sandbox/world.ts";

const config = { pools: { linux: { minRunners: 4 } } };

describe("the simulated GitHub", () => {
  it.each([
    ["a matrix", { oneRun: true, maxParallel: 2 }, ["in_progress", "in_progress", "queued"]],
    ["a concurrency group", { concurrencyGroup: "deploy" }, ["in_progress", "queued", "queued"]],
  ])("holds back the jobs of %s beside idle runners, and lets each go in turn", async (_, held, statuses) => {
    const world = createWorld({ config });
    world.apply({ jobs: { count: 3, labels: ["linux"], runs: "1m", ...held } });
    await world.runFor("1m");
    expect(world.github.jobs.map(({ status }) => status)).toEqual(statuses);
    await world.runFor("3m");
    expect(world.result().jobs.succeeded).toBe(3);
  });

  it("gives a runner only the jobs of the repositories that its group admits", async () => {
    const world = createWorld({ config, world: { groups: { default: ["acme/shop"] } } });
    for (const repository of ["acme/shop", "acme/blog"])
      world.apply({ jobs: { labels: ["linux"], runs: "10s", repository } });
    await world.runFor("1m");
    expect(world.github.jobs.map(({ status }) => status)).toEqual(["completed", "queued"]);
  });

  it("refuses maxParallel for jobs that are not of one run", () => {
    const jobs = { labels: ["linux"], runs: "1m", maxParallel: 1 };
    expect(() => createWorld({ config }).apply({ jobs })).toThrow(/needs oneRun/);
  });
});
