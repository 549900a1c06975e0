import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { advise } from "../../../lib/cli/advise/advise.ts";
import { renderPage } from "../../../lib/cli/advise/page.ts";
import { poolPerLabel } from "../../../lib/cli/advise/pools.ts";
import { parseConfig } from "../../../lib/config/load.ts";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { parseTraffic } from "../../../lib/sandbox/scenario/traffic/traffic.ts";
import { rollcall } from "../../support/command.ts";

const HEAD = { github: { url: "https://github.com/acme" }, cluster: "ci" };
const WORLD = { wait: 20 * SECOND, nodeStart: MINUTE, nodeKeep: 0, podsPerNode: 1 };

const folder = mkdtempSync(join(tmpdir(), "rollcall-advise-"));
afterAll(() => rmSync(folder, { recursive: true }));

const burst = (label, jobs, at = 0) => `${label},${at},60\n`.repeat(jobs);
const csv = (rows) => `label,queued,seconds\n${rows}`;
const traffic = (text) => parseTraffic(text, "jobs.csv");
const ask = (config, text, more = {}) =>
  advise({ config: parseConfig({ ...HEAD, ...config }), traffic: traffic(text), ...WORLD, ...more });
const advisedIn = ({ pools }) => Object.fromEntries(pools.map(({ name, advised }) => [name, advised]));

describe("advice", () => {
  it("searches all pools in the same replays, and leaves out one with no jobs", async () => {
    const advice = await ask({ pools: { a: {}, b: {}, c: {} } }, csv(burst("a", 1) + burst("b", 5)));
    expect(advisedIn(advice)).toMatchObject({
      a: { meets: true, setting: { minRunners: 1 } },
      b: { meets: true, setting: { minRunners: 4 } },
    });
    // For b: 0, 1, 2, 4 and 3 spares, and then 4 to confirm.
    expect(advice).toMatchObject({ replays: 6, withoutJobs: ["c"] });
  });

  it("is to look ahead where jobs follow a long one", async () => {
    const run = (n) => [
      `${n},${n},build,ubuntu-latest,${n * 600},,300`,
      ...[1, 2, 3].map((shard) => `,${n},test ${shard},a,1,${n},30`),
    ];
    const rows = [...Array(25).keys()].flatMap(run);
    const text = ["id,run,name,label,queued,after,seconds", ...rows].join("\n");
    expect(advisedIn(await ask({ pools: { a: {} } }, text, { wait: 30 * SECOND })).a).toMatchObject({
      meets: true,
      setting: { minRunners: 0, lookAhead: true },
    });
  });

  it("is a schedule for jobs that come at the same hour each day", async () => {
    const text = csv(burst("a", 1, 0) + burst("a", 1, 86_400));
    const advice = await ask({ listener: false, pools: { a: {} } }, text, { start: Date.UTC(2027, 2, 1, 2) });
    expect(advisedIn(advice).a).toMatchObject({
      meets: true,
      setting: { minRunners: 0, schedules: [{ start: "50 1 * * *", end: "0 3 * * *", minRunners: 1 }] },
    });
  });

  it("keeps within the cap across pools, and keeps a schedule's maximum", async () => {
    const night = { start: "0 20 * * *", end: "0 21 * * *", timeZone: "UTC", maxRunners: 1 };
    const pools = { a: { schedules: [{ ...night, minRunners: 1 }] }, b: {} };
    const advice = await ask({ maxRunners: 2, pools }, csv(burst("a", 2) + burst("b", 2)));
    expect(advisedIn(advice).a.setting).toEqual({ minRunners: 1, schedules: [night], lookAhead: false });
  });

  it("does not take a pool that starts no job for one with no wait", async () => {
    const advice = await ask({ pools: { a: { maxRunners: 0 } } }, csv(burst("a", 2)), { wait: 60 * MINUTE });
    expect(advisedIn(advice).a).toMatchObject({ meets: false, neverStarted: 2 });
  });

  it("names the repositories when no pool serves them", async () => {
    const text = "label,queued,seconds,repository\na,0,5,other/app";
    await expect(ask({ pools: { a: {} } }, text)).rejects.toThrow(/No job is for any pool.*other\/app/s);
  });

  it("has a pool for each set of labels when there is no configuration", async () => {
    const rows = ["Linux", "linux", '"x64,gpu"', "<b>"].map((label) => `${label},0,5,other/app`);
    const given = poolPerLabel(traffic(["label,queued,seconds,repository", ...rows].join("\n")));
    expect(given.labels).toEqual({
      linux: {},
      "x64-gpu": { runsOn: "x64", labels: ["gpu"] },
      "pool-1": { runsOn: "<b>" },
    });
    const advice = await advise({ ...given, ...WORLD, wait: 5 * MINUTE });
    expect(advice.pools.map(({ jobs }) => jobs)).toEqual([2, 1, 1]);

    const page = renderPage("<b>", { ...advice, assumed: ["<b>"], yaml: "runsOn: <b>" });
    expect(page.match(/<svg/g)).toHaveLength(3);
    expect(page).not.toMatch(/<b>|<script|NaN/);
  });
});

describe("rollcall advise", () => {
  const run = (text, ...args) => rollcall(["advise", "--traffic", "-", ...args], text);
  const jobs = csv(burst("linux", 1));

  it("prints what it assumed and a configuration, whatever the file's line endings", () => {
    const page = join(folder, "advice.html");
    const { status, stdout, stderr } = run(jobs, "--node-start", "90s", "--html", page);
    expect(status).toBe(0);
    expect(stderr).toContain("Replay 2: trying linux");
    expect(stdout).toMatch(/is a simulation.*A node starts in 1m30s.*midnight, UTC/s);
    const pasted = parseConfig({ ...HEAD, ...parse(stdout.slice(stdout.indexOf("# Merge"))) });
    expect(pasted.pools.linux.minRunners).toBe(1);
    expect(readFileSync(page, "utf8")).toContain("Mean wait against node hours in linux");
    expect(run(`\uFEFF${jobs.replaceAll("\n", "\r\n")}`, "--node-start", "90s").stdout).toBe(stdout);
  });

  it("says so, and fails, when no setting meets the wait", () => {
    const { status, stdout } = run(jobs, "--wait", "1s");
    expect(status).toBe(1);
    expect(stdout).toContain(
      "No setting that was tried meets a mean wait of 1s. The nearest is minRunners 1",
    );
  });

  it("does not write the page over the traffic", () => {
    const file = join(folder, "jobs.csv");
    writeFileSync(file, jobs);
    expect(rollcall(["advise", "--traffic", file, "--html", file]).stderr).toContain("is the traffic");
    expect(readFileSync(file, "utf8")).toBe(jobs);
  });

  it.each([
    [csv(""), [], 1, /no jobs/],
    [csv(burst("mac", 1)), [], 1, /No pool has the labels of any job .*"mac"/],
    [jobs, ["--traffic", join(folder, "gone.csv")], 1, /gone\.csv/],
    [jobs, ["--wait", "0s"], 2, /from 1s/],
    [jobs, ["--pods-per-node", "0"], 2, /from 1 /],
    [jobs, ["--since", "1d"], 2, /cannot be used with/],
  ])("refuses %j with %j before any replay", (text, args, status, message) => {
    const result = run(text, ...args);
    expect(result).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(message) });
    expect(result.stderr).not.toContain("Replay");
  });
});
