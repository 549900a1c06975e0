import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { parseScenario } from "../../lib/sandbox/scenario/scenario.ts";
import { parseTraffic } from "../../lib/sandbox/scenario/traffic/traffic.ts";

const HEAD = "config: { pools: { linux: {} } }\nduration: 1h\n";
const SHORT = "label,queued,seconds\n";
const CHAINED = "id,after,label,queued,seconds\n";
const CLEAN = `id,run,name,label,queued,after,seconds,conclusion
1,7,lint,linux,30,,12.5,success
2,7,test all,big,2,1,600,failure
`;
const parse = (text) => parseTraffic(text, "t.csv");

function scenarioWith(csv, more = "") {
  const directory = mkdtempSync(join(tmpdir(), "traffic-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, "t.csv"), csv);
  return parseScenario(`${HEAD}traffic: t.csv\n${more}`, join(directory, "s.yaml"));
}

describe("a traffic file", () => {
  it("gives each row's times, its run and the job that it needs", () => {
    const [lint, test] = parse(CLEAN).jobs;
    expect(lint).toEqual({
      run: {},
      name: "lint",
      labels: ["linux"],
      queued: 30_000,
      runs: 12_500,
      conclusion: "success",
    });
    expect(test).toMatchObject({ name: "test all", queued: 2000, runs: 600_000, conclusion: "failure" });
    expect(test.after).toBe(lint);
    expect(test.run).toBe(lint.run);
  });

  it("gives each job a run of its own if none is named", () => {
    const [one, other] = parse(`${SHORT}linux,0,1\nlinux,0,1`).jobs;
    expect(one.run).not.toBe(other.run);
  });

  it.each([
    ["a byte order mark and CRLF", `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`],
    ["mixed line ends", CLEAN.replace("\n", "\r").replace("\n", "\r\n")],
    ["semicolons and decimal commas", CLEAN.replaceAll(",", ";").replace(".", ",")],
    ["tabs", CLEAN.replaceAll(",", "\t")],
    ["blank rows", `\n${CLEAN.replaceAll("\n", "\n\n,,,,,,,\n  \n")}`],
    ["quotes", CLEAN.replace(/[^,\n]+/g, '"$&"')],
    ["spaces", CLEAN.replace(/[^,\n]+/g, ' " $& " ')],
    ["a title", `Last week, all jobs\n\n${CLEAN}`],
    ["a delimiter after each row", CLEAN.replace(/(success|failure)/g, "$1,")],
    ["ids as decimals", CLEAN.replace(",1,600", ",1.0,600")],
    [
      "columns in another order and case",
      "Seconds,AFTER,Label,Queued,ID,Run,Name,Conclusion\n12.5,,linux,30,1,7,lint\n600,1,big,2,2,7,test all,Failure",
    ],
  ])("reads the same with %s", (_, saved) => {
    expect(scenarioWith(saved).traffic.jobs).toEqual(parse(CLEAN).jobs);
  });

  it("takes several labels, and names the columns that it has no use for", () => {
    expect(parse(`label,queued,seconds,cost\n"[self-hosted, 'big']",0,1,3`)).toMatchObject({
      jobs: [{ labels: ["self-hosted", "big"] }],
      ignoredColumns: ["cost"],
    });
  });

  it.each([
    [`${SHORT}linux,1.234,5`, 1234],
    ["label;queued;seconds\nlinux;1,234;5,5", 1234],
    ["label;queued;seconds\nlinux;0,234;5", 234],
    [`${SHORT}linux,"1,240.5",5`, 1_240_500],
    [`${SHORT}linux,"1,240,000",5`, 1_240_000_000],
    ["label;queued;seconds\nlinux;1.240,5;5", 1_240_500],
    ["label;queued;seconds\nlinux;1\u00a0240;5", 1_240_000],
  ])("reads points and commas where the file leaves no doubt: %j", (text, queued) => {
    expect(parse(text).jobs[0].queued).toBe(queued);
  });

  it.each([
    ["", "t.csv:1: the file is empty"],
    ["label,queued\nlinux,1", "t.csv:1: the header has no column seconds"],
    ["\nlable,queued,seconds", 't.csv:2: unknown column "lable". Did you mean label?'],
    ["label,queued,seconds,needs", 't.csv:1: unknown column "needs". Did you mean after?'],
    ["label,queued,seconds,Label", "t.csv:1: there are two columns named label"],
    [`${SHORT}\n,1,2`, "t.csv:3 label: missing"],
    [`${SHORT}linux,1`, "t.csv:2 seconds: missing"],
    [`${SHORT}linux,-1,2`, "t.csv:2 queued: must be a number of seconds"],
    [
      `${SHORT}linux,1,5m`,
      't.csv:2 seconds: must be a number of seconds from 0 up, such as 90 or 1234.5, not "5m"',
    ],
    [`${SHORT}linux,1776816000,2`, "t.csv:2 queued: must be at most 2592000"],
    [`${SHORT}linux,"1,234",2`, 't.csv:2 queued: "1,234" could be 1234 or a fraction'],
    ["label;queued;seconds\nlinux;1.234;2", 't.csv:2 queued: "1.234" could be 1234 or a fraction'],
    [`${SHORT}linux,1,234,2`, "t.csv:2: has 4 values, and the header has 3"],
    [`${SHORT}linux,1,2\n"linux,1,2\nlinux,1,2`, "t.csv:3: a quote is not closed"],
    ['name,label,queued,seconds\r\n"a\r\nb",linux,1,2\r\nc,linux,x,2', "t.csv:4 queued"],
    ["label,queued,seconds,conclusion\nlinux,1,2,skipped", "t.csv:2 conclusion: must be success, failure or"],
    ["label,queued,seconds,repository\nlinux,1,2,a b", "t.csv:2 repository: must be a name or owner/name"],
    [
      "label,queued,seconds,run,event\na,1,2,7,push\na,1,2,7,release",
      't.csv:3 event: is "release", but an earlier',
    ],
    [`${CHAINED}a,,linux,0,1\na,,linux,0,1`, 't.csv:3 id: "a" is also the id on line 2'],
    [`${CHAINED}a,z,linux,0,1`, 't.csv:2 after: no job has the id "z"'],
    [`${CHAINED}a,a,linux,0,1`, 't.csv:2 after: "a" leads back to this job'],
    [`${CHAINED}a,b,linux,0,1\nb,c,linux,0,1\nc,b,linux,0,1`, 't.csv:3 after: "c" leads back to this job'],
  ])("refuses %j by its line", (text, mistake) => {
    expect(() => parse(text)).toThrow(mistake);
  });

  it("is refused past its limits", () => {
    expect(() => parse(SHORT + "\n".repeat(500_000))).toThrow("t.csv: too many lines. The limit is 500000");
    expect(() => parse(SHORT + ",".repeat(10_001))).toThrow("t.csv:2: too long");
    expect(() => parse(SHORT + "x\n".repeat(200_001))).toThrow("t.csv: has 200001 lines of jobs");
    const events = "events: [{ at: 0s, jobs: { count: 199999, labels: [linux], runs: 1m } }]";
    expect(() => scenarioWith(CLEAN, events)).toThrow("and the traffic, these come to 200001 jobs");
  });

  it("must be named by a path that exists", () => {
    expect(() => parseScenario(`${HEAD}traffic: none.csv`, "s.yaml")).toThrow("none.csv: no such file");
    expect(() => parseScenario(`${HEAD}traffic: [a]`, "s.yaml")).toThrow("s.yaml:3 traffic: must be text");
  });
});

describe("a scenario's start", () => {
  const startOf = (text) => parseScenario(`${HEAD}start: ${text}`, "s.yaml").start;

  it.each([
    "2026-03-02T00:00:00Z",
    '"2026-03-02T00:00:00.000Z"',
    "2026-03-02",
    "2026-03-02 00:00",
    "2026-03-02T05:30+05:30",
    "2026-03-01T19:00:00-0500",
    "2026-03-02 01:00:00 +01",
  ])("may be written %s", (text) => {
    expect(startOf(text)).toBe(Date.UTC(2026, 2, 2));
  });

  it.each(["02/03/2026", "2026-02-30", "2026-03-02T25:00Z", "2026", "1970-01-01", "[]"])(
    "may not be %s",
    (text) => {
      expect(() => startOf(text)).toThrow("s.yaml:3 start: must be");
    },
  );
});
