import { spawn } from "node:child_process";
import { describe, expect, inject, it, onTestFinished } from "vitest";
import { parseAllDocuments } from "yaml";
import { manifests } from "../../lib/clients/kubernetes/manifests.ts";
import { loadConfig, parseConfigText } from "../../lib/config/load.ts";
import { rollcall } from "../support/command.ts";

const HEAD = "github: { url: https://github.com/acme }\ncluster: ci\npools:\n";

describe("rollcall", () => {
  it("validate prints a valid configuration, with warnings on standard error", () => {
    const text = `${HEAD}  a: { labels: ["on"] }\n  b: { labels: ["on", "0440"] }\n`;
    const { status, stdout, stderr } = rollcall(["validate", "-"], text);
    expect(status).toBe(0);
    expect(stdout).toContain("failureWindow: 15m");
    expect(parseConfigText(stdout, "output")).toEqual(parseConfigText(text, "input"));
    expect(stderr).toContain("warning: pools.a: runners of b can take its jobs");
  });

  it("validate prints mistakes with no stack trace", () => {
    expect(rollcall(["validate", "-"], `${HEAD}  a: { minRunner: 1 }\n`)).toMatchObject({
      status: 1,
      stdout: "",
      stderr: "standard input:4 pools.a.minRunner: unknown key. Did you mean minRunners?\n",
    });
  });

  it("validate --json prints mistakes as JSON", () => {
    const { status, stdout } = rollcall(["validate", "-", "--json"], `${HEAD}  a: { minRunner: 1 }\n`);
    expect(status).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({ mistakes: [{ line: 4, path: "pools.a.minRunner" }] });
  });

  it("validate reads rollcall.yaml unless told otherwise", () => {
    expect(parseConfigText(rollcall(["validate"]).stdout, "output")).toEqual(loadConfig("rollcall.yaml"));
  });

  it("demo starts runners on the DynamoDB that is bundled with it", async () => {
    const demo = spawn(process.execPath, [inject("command"), "demo"]);
    onTestFinished(() => void demo.kill());
    let output = "";
    for await (const chunk of demo.stdout) {
      output += chunk;
      if (/online/.test(output)) break;
    }
    expect(output).toMatch(/embedded DynamoDB.*online/s);
  });

  it("manifests reads rollcall.yaml unless told otherwise", () => {
    const printed = parseAllDocuments(rollcall(["manifests"]).stdout).map((document) => document.toJS());
    expect(printed).toEqual(manifests(loadConfig("rollcall.yaml")));
  });
});
