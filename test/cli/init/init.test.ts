import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it } from "vitest";
import { initialise } from "../../../lib/cli/init/files.ts";
import { loadConfig, parseConfigText } from "../../../lib/config/load.ts";

const ANSWERS = { url: "https://github.com/acme", cluster: "ci" };
const IMPORTED = "github: { url: https://github.com/other }\ncluster: builds\npools: { arm: {} }\n";
let folder: string;
const read = (file) => readFileSync(join(folder, file), "utf8");
const write = (file, text) => writeFileSync(join(folder, file), text);
const config = () => loadConfig(join(folder, "rollcall.yaml"));
const init = (given, ask?) => initialise(folder, given, ask);

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "rollcall-init-"));
});
afterEach(() => rmSync(folder, { recursive: true }));

describe("rollcall init", () => {
  it("writes a pool that fits any cluster and keeps no idle runner, and an app", async () => {
    const { written } = await init(ANSWERS);
    expect(written).toEqual(["rollcall.yaml", "app.mjs", "cdk.json", ".gitignore"]);
    expect(config().pools.linux).toMatchObject({ cluster: "ci", source: "webhook", minRunners: 0 });
    expect(config().pools.linux.template.spec).not.toHaveProperty("nodeSelector");
  });

  it.each(["webhook", "scale-set"])("writes a %s pool that looks ahead", async (source) => {
    await init({ ...ANSWERS, source });
    expect(config().pools.linux).toMatchObject({ source, lookAhead: true });
  });

  it("warns that alarms will reach nobody, until there is an address", async () => {
    expect((await init(ANSWERS)).warnings).toEqual([expect.stringContaining("reach nobody")]);
    write("rollcall.yaml", `${read("rollcall.yaml")}aws: { alarms: { email: ci@example.com } }\n`);
    expect((await init({})).warnings).toEqual([]);
    rmSync(join(folder, "rollcall.yaml"));
    expect((await init({ ...ANSWERS, email: "ci@example.com" })).warnings).toEqual([]);
    expect(config().aws.alarms.email).toBe("ci@example.com");
  });

  it("suggests only settings that are valid once their comment marks are gone", async () => {
    await init(ANSWERS);
    const { pools } = parseConfigText(read("rollcall.yaml").replace(/^( +)# /gm, "$1"), "rollcall.yaml");
    expect(pools.linux).toMatchObject({ containerMode: "dind", fallback: expect.anything() });
  });

  it.each(["007", "true", "1e3", "null"])("keeps a cluster named %s as text", async (cluster) => {
    await init({ ...ANSWERS, cluster, source: "scale-set" });
    expect(config().pools.linux).toMatchObject({ cluster, source: "scale-set" });
  });

  it.each([
    [{ cluster: "ci" }, "--url is missing"],
    [{ ...ANSWERS, email: "ci" }, "--email: must be one email address"],
    [{ ...ANSWERS, url: "acme" }, "--url: must be the full URL"],
    [{ ...ANSWERS, cluster: "ci\nlistener: false" }, "--cluster: must be an EKS cluster's name"],
  ])("refuses %j as wrong usage, and writes nothing", async (given, message) => {
    await expect(init(given)).rejects.toMatchObject({
      exitCode: 2,
      message: expect.stringContaining(message),
    });
    expect(readdirSync(folder)).toEqual([]);
  });

  it("asks for what is missing, and again after a wrong answer", async () => {
    const replies = ["acme", "https://github.com/orgs/acme/people"];
    const prompts: string[] = [];
    await init({ cluster: "ci" }, async (prompt) => replies[prompts.push(prompt) - 1]);
    expect(prompts).toEqual([expect.stringContaining("GitHub"), expect.stringContaining("full URL")]);
    expect(config().github.url).toBe("https://github.com/acme");
  });

  it("builds on a configuration that is there, and says which options it did not use", async () => {
    write("rollcall.yaml", IMPORTED);
    expect(await init({ cluster: "ci" })).toMatchObject({
      kept: ["rollcall.yaml"],
      written: ["app.mjs", "cdk.json", ".gitignore"],
      notes: [expect.stringContaining("Not used: --cluster")],
    });
    expect(read("rollcall.yaml")).toBe(IMPORTED);
  });

  it("names the mistakes of a configuration that is there", async () => {
    write("rollcall.yaml", IMPORTED.replace("cluster: builds\n", ""));
    await expect(init({})).rejects.toThrow(/rollcall.yaml.* cluster: /);
    expect(readdirSync(folder)).toEqual(["rollcall.yaml"]);
  });

  it("changes nothing when it is run again", async () => {
    await init(ANSWERS);
    const edited = `${read("app.mjs")}// mine\n`;
    write("app.mjs", edited);
    expect(await init({})).toMatchObject({ written: [], notes: [] });
    expect(read("app.mjs")).toBe(edited);
  });

  it.each(["cdk.json", "app.mjs"])("writes no app beside another app's %s", async (file) => {
    write(file, "{}");
    expect(await init(ANSWERS)).toMatchObject({
      written: ["rollcall.yaml", ".gitignore"],
      notes: [expect.stringContaining("new RollcallStack")],
    });
  });
});
