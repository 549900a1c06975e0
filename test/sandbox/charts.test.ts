import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, describe, expect, it, vi } from "vitest";
import { run } from "../../lib/cli/simulate/command.ts";
import { DAY, MINUTE, SECOND } from "../../lib/core/util/time.ts";
import { renderPage } from "../../lib/sandbox/chart/page.ts";
import { Recorder } from "../../lib/sandbox/chart/recorder.ts";
import { axisTop, timeTicks } from "../../lib/sandbox/chart/scales.ts";
import { overlapOf, sum } from "../../lib/sandbox/chart/series.ts";
import { reportProgress } from "../../lib/sandbox/scenario/progress.ts";
import { parseScenario } from "../../lib/sandbox/scenario/scenario.ts";
import { simulate } from "../../lib/sandbox/scenario/simulate.ts";

const scenarioOf = (fields) => parseScenario(JSON.stringify(fields), "s.yaml");
const jobs = (count, more = {}) => ({ count, labels: ["linux"], runs: "1m", ...more });
const linux = (pool = {}) => ({ pools: { linux: pool } });

async function record(fields) {
  const scenario = scenarioOf(fields);
  const recorder = new Recorder(scenario);
  const simulation = await simulate(scenario, 1, (world) => recorder.watch(world));
  const recording = recorder.finish();
  const { columns, duration } = recording.frame;
  return {
    page: { title: "s.yaml", seed: 1, scenario, simulation, recording },
    pool: recording.pools[0],
    result: simulation.pools.linux,
    seconds: ({ mean }) => (sum(mean) * duration) / columns / SECOND,
    at: (minutes, values) => values[Math.floor((minutes * MINUTE * columns) / duration)],
  };
}

const ROUGH = {
  config: linux({ minRunners: 3, maxRunners: 6, failureLimit: 2 }),
  duration: "16m",
  events: [
    { at: "2m", jobs: jobs(8) },
    { at: "6m", interrupt: { pool: "linux", how: "terminate", count: 2 } },
    { at: "8m", for: "3m", break: { pool: "linux", how: "crash" } },
    { at: "8m", interrupt: { pool: "linux", how: "delete", count: 3 } },
  ],
};

describe("the recording of a run", () => {
  it("shows each event when it happened, and adds up to the result", async () => {
    const { pool, result, seconds, at } = await record(ROUGH);
    expect(at(1.9, pool.idle.peak)).toBe(3);
    expect(at(2, pool.queued.peak)).toBe(8);
    expect(at(2.1, pool.starting.peak)).toBe(3);
    expect(at(2.8, pool.busy.peak)).toBe(6);
    expect(seconds(pool.busy)).toBeCloseTo(8 * 60);
    expect([at(6, pool.interruptions), at(8, pool.interruptions), sum(pool.interruptions)]).toEqual([
      2, 3, 5,
    ]);
    expect(seconds(pool.conditions.get("Broken: crash"))).toBeCloseTo(180);
    expect(result.pausedSeconds).toBeGreaterThan(0);
    expect(seconds(pool.paused)).toBeCloseTo(result.pausedSeconds);
    expect(seconds(pool.belowMinimum)).toBeCloseTo(result.secondsBelowMin);
    expect(sum(pool.faults)).toBe(result.faults);
  });

  it.each([2, 3])("leaves the run of seed %i as it was, with progress too", async (seed) => {
    const scenario = scenarioOf(ROUGH);
    const said = [];
    let [plain, watched, realTime] = [undefined, undefined, 0];
    const expected = await simulate(scenario, seed, (world) => {
      plain = world;
    });
    const result = await simulate(scenario, seed, (world) => {
      watched = world;
      new Recorder(scenario).watch(world);
      reportProgress(
        world.scheduler,
        16 * MINUTE,
        (text) => said.push(text),
        () => ++realTime,
      );
    });
    expect(result).toEqual(expected);
    expect(watched.logs).toEqual(plain.logs);
    expect(said[0]).toMatch(/^Simulating: 49% \(8m of 16m\)$/);
  });

  it("queues a job once it is approved, and keeps apart those that match no pool", async () => {
    const { pool, page, at } = await record({
      config: linux(),
      duration: "4m",
      events: [
        { at: "0s", jobs: jobs(2, { approveAfter: "2m" }) },
        { at: "1m", jobs: jobs(3, { labels: ["gpu"] }) },
      ],
    });
    expect([at(1, pool.queued.peak), at(2, pool.queued.peak)]).toEqual([0, 2]);
    expect(page.recording.unmatched.peak.at(-1)).toBe(3);
    expect(renderPage(page)).toContain("Jobs that match no pool");
  });

  it("follows the minimum that a schedule sets", async () => {
    const schedules = [{ start: "2 9 * * *", end: "0 10 * * *", timeZone: "UTC", minRunners: 0 }];
    const { pool, result, at } = await record({
      config: linux({ minRunners: 2, schedules }),
      duration: "8m",
    });
    expect([at(1, pool.minimum.peak), at(3, pool.minimum.peak)]).toEqual([2, 0]);
    expect(result).toMatchObject({ idle: 0, secondsBelowMin: 0 });
  });

  it("shows a node launching, ready and warned, for as long as the result says", async () => {
    const { pool, result, seconds } = await record({
      config: linux(),
      world: { nodeStart: "1m" },
      duration: "8m",
      events: [
        { at: "0s", jobs: jobs(1, { runs: "1h" }) },
        { at: "3m", interrupt: { pool: "linux", how: "spot-undrained" } },
      ],
    });
    const { launching, ready, warned } = pool.nodes;
    expect(seconds(launching)).toBeCloseTo(60);
    expect(seconds(warned)).toBeCloseTo(120);
    expect(60 + seconds(ready) + 120).toBeCloseTo(result.nodeMinutes * 60, 1);
  });

  it("keeps a spike of one second in a week", () => {
    const frame = { start: 0, duration: 7 * DAY, columns: 480 };
    const spike = Array.from({ length: 2000 }, () => ({ from: DAY, to: DAY + SECOND }));
    expect(Math.max(...overlapOf(frame, spike).peak)).toBe(2000);
  });
});

describe("the page", () => {
  it("has round axes for any size of run", () => {
    expect([0, 1, 3, 7, 13, 2000, 2001].map(axisTop)).toEqual([2, 2, 4, 8, 16, 2000, 3000]);
    expect([SECOND, 7 * DAY, 30 * DAY].map((length) => timeTicks(length).length)).toEqual([2, 8, 7]);
  });

  it("says so when a pool never reaches its minimum, and only then", async () => {
    const fields = { config: linux({ minRunners: 1 }), duration: "2m" };
    const events = [{ at: "0s", break: { pool: "linux", how: "unschedulable" } }];
    expect(renderPage((await record({ ...fields, events })).page)).toContain("minimum not reached");
    expect(renderPage((await record(fields)).page)).not.toContain("not reached");
  });

  it("keeps a user's text as text, and fetches and runs nothing", async () => {
    const { page } = await record({ config: linux(), duration: "1s", expect: { "jobs.queued": 1 } });
    const text = `"><script>alert('&')</script>`;
    page.recording.pools[0].conditions.set(text, page.recording.pools[0].idle);
    page.simulation.errors = { invocations: 1, logged: 0, deadLetters: 0, messages: [text] };
    const written = renderPage({ ...page, title: text });
    expect(written).toContain("<h1>&#34;&#62;&#60;script&#62;alert(&#39;&#38;&#39;)");
    expect(written).toContain("Missed jobs.queued: expected 1, got 0");
    expect(written).not.toMatch(/<script|src=|href=|url\(|@import|NaN|undefined/);
  });

  it("stays under 1 MB for 100 pools that change at every step, and opens the one that paused", async () => {
    const pools = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`p${index}`, {}]));
    const { page } = await record({ config: { pools }, duration: "1s" });
    for (const pool of page.recording.pools) {
      const jagged = pool.faults.map((_, column) => (column * 37) % 667);
      const series = { mean: jagged, peak: jagged };
      Object.assign(pool, { queued: series, starting: series, idle: series, busy: series });
      Object.assign(pool, { interruptions: jagged, faults: jagged });
      pool.nodes = { launching: series, ready: series, warned: series };
    }
    page.simulation.pools.p77.pausedSeconds = 60;
    const written = renderPage(page);
    expect(written.length).toBeLessThan(1_000_000);
    const open = [...written.matchAll(/<details open><summary><h2>(\w+)/g)].map(([, name]) => name);
    expect(open).toEqual(["p77", "p0", "p1", "p2"]);
  });
});

describe("rollcall simulate --html", () => {
  const folder = mkdtempSync(join(tmpdir(), "rollcall-charts-"));
  const file = join(folder, "s.yaml");
  const text = JSON.stringify({ config: linux(), duration: "1s", expect: { "jobs.queued": 1 } });
  writeFileSync(file, text);
  afterEach(() => vi.restoreAllMocks());
  afterAll(() => rmSync(folder, { recursive: true }));

  it("writes the page although an expectation is missed, and keeps the JSON clean", async () => {
    const stdout = vi.spyOn(process.stdout, "write").mockReturnValue(true);
    vi.spyOn(process.stderr, "write").mockReturnValue(true);
    expect(await run(file, { seed: 1, json: true, html: join(folder, "s.html") })).toBe(1);
    expect(JSON.parse(stdout.mock.calls.join("")).missed).toHaveLength(1);
    expect(existsSync(join(folder, "s.html"))).toBe(true);
  });

  it("refuses a folder that is not there, and the scenario's own file", async () => {
    await expect(run(file, { seed: 1, html: join(folder, "no", "s.html") })).rejects.toThrow(/Cannot write/);
    await expect(run(file, { seed: 1, html: file })).rejects.toThrow(/is the scenario itself/);
    expect(readFileSync(file, "utf8")).toBe(text);
  });
});
