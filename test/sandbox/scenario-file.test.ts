import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { missedExpectations } from "../../lib/sandbox/scenario/expectations.ts";
import { expectationLines } from "../../lib/sandbox/scenario/report.ts";
import { parseScenario } from "../../lib/sandbox/scenario/scenario.ts";

const HEAD = "config: { pools: { linux: {} } }\nduration: 1h\n";
const JOBS = "jobs: { labels: [linux], runs: 1m }";
const parse = (text) => parseScenario(text, "s.yaml");

describe("a scenario file", () => {
  it("needs only pools and a duration", () => {
    expect(parse(HEAD)).toMatchObject({
      world: { podStart: "10s", connect: "5s", pickup: "2s", podsPerNode: 1, listener: true },
      events: [],
      expect: {},
    });
  });

  it("finds its configuration beside itself, and reports that file's mistakes by its own lines", () => {
    const directory = mkdtempSync(join(tmpdir(), "scenario-"));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    writeFileSync(join(directory, "good.yaml"), "pools:\n  big: { minRunners: 2 }\n");
    writeFileSync(join(directory, "bad.yaml"), "pools:\n  big: { minRunner: 2 }\n");
    const using = (name) => parseScenario(`config: ${name}\nduration: 1m`, join(directory, "s.yaml"));

    expect(using("good.yaml").config.pools.big.minRunners).toBe(2);
    expect(() => using("bad.yaml")).toThrow("bad.yaml:2 pools.big.minRunner: unknown key");
    expect(() => using("none.yaml")).toThrow("none.yaml: no such file");
  });

  it.each([
    ["{ at: 0s, job: {} }", "events[0].job: unknown key. Did you mean jobs?"],
    ["{ at: 0s }", "events[0]: has no action"],
    [`{ ${JOBS} }`, "events[0].at: missing"],
    [`{ at: 5, ${JOBS} }`, "events[0].at: 5 has no unit"],
    [`{ at: 0s, ${JOBS}, github: outage }`, "events[0].github: an event has one action"],
    [`{ at: 0s, until: 5m, ${JOBS} }`, "events[0].until: needs every"],
    [`{ at: 9m, every: 1m, until: 5m, ${JOBS} }`, "events[0].until: is before at"],
    [`{ at: 0s, every: 0s, ${JOBS} }`, "events[0].every: must be at least"],
    [`{ at: 0s, for: 5m, ${JOBS} }`, "events[0].for: applies only to"],
    ["{ at: 0s, break: { pool: linx, how: crash } }", 'events[0].break.pool: unknown pool "linx"'],
    ["{ at: 0s, interrupt: { pool: linux, how: flood } }", 'events[0].interrupt.how: must be "spot" or'],
    ["{ at: 0s, foreign: { count: 1, busy: 2 } }", "events[0].foreign.busy: must be at most count"],
  ])("refuses the event %s by its line", (event, mistake) => {
    expect(() => parse(`${HEAD}events:\n  - ${event}`)).toThrow(`s.yaml:4 ${mistake}`);
  });

  it.each([
    ["pools.linux.idel: 1", "Did you mean pools.linux.idle?"],
    ["pools.other.idle: 1", "no such path"],
    ["pools.linux.paused: 0", "must be true or false"],
    ["leaked: false", "must be a number or a range"],
    ["leaked: none", "must be a number, true, false or a range"],
    ["leaked: {}", "needs min, max or both"],
    ["leaked: { min: 2, max: 1 }", "has min above max"],
  ])("refuses the expectation %s by its line", (line, mistake) => {
    const parsing = () => parse(`${HEAD}expect:\n  ${line}`);
    expect(parsing).toThrow("s.yaml:4 expect");
    expect(parsing).toThrow(mistake);
  });

  it("reports the mistakes of its configuration and of its events together", () => {
    const text = "config: { pools: { linux: { minRunner: 1 } } }\nduration: 1h\nevents: [{ at: 0s }]";
    expect(() => parse(text)).toThrow(/s.yaml:1 config.pools.linux.minRunner.*\ns.yaml:3 events\[0\]/);
  });

  it.each([
    [HEAD.replace("1h", "31d"), "must be at most 30d"],
    [`${HEAD}events: [{ at: 0s, every: 1ms, github: outage }]`, "3600001 events. The limit is 100000"],
    [
      `${HEAD}events: [{ at: 0s, every: 1m, until: 2m, jobs: { count: 100000, labels: [a], runs: 1m } }]`,
      "300000 jobs. The limit is 200000",
    ],
  ])("refuses what is past a limit (%#)", (text, mistake) => {
    expect(() => parse(text)).toThrow(mistake);
  });
});

describe("expectations", () => {
  it("name each miss, in a pool whose name has dots too", () => {
    const { expect: expectations } = parse(`
      config: { pools: { ubuntu-24.04: {} } }
      duration: 1m
      expect:
        pools.ubuntu-24.04.idle: 2
        pools.ubuntu-24.04.busy: { min: 1, max: 1 }
        pools.ubuntu-24.04.faults: { max: 3 }
        pools.ubuntu-24.04.paused: true
        leaked: { min: 1 }`);
    const result = { pools: { "ubuntu-24.04": { idle: 2, busy: 1, faults: 4, paused: false } }, leaked: 0 };

    expect(expectationLines(5, missedExpectations(expectations, result))).toEqual([
      "Met 2 of 5 expectations.",
      "  MISSED pools.ubuntu-24.04.faults: expected at most 3, got 4",
      "  MISSED pools.ubuntu-24.04.paused: expected true, got false",
      "  MISSED leaked: expected at least 1, got 0",
    ]);
  });
});
