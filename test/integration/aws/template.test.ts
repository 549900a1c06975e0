import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { WITHOUT_FUNCTION_URLS } from "../../../infra/regions.ts";
import { MINUTE } from "../../../lib/core/util/time.ts";
import { type Served, serve } from "../../../lib/sandbox/serve.ts";
import { HARDENED } from "../../support/hardened.ts";
import { run } from "../support/tools.ts";
import { cdk, functionOf, type Template } from "./support/cdk.ts";
import { awsPrograms, sealedEnvironment } from "./support/programs.ts";

const SET_ASIDE = {
  W3005: "CDK makes each function depend on its role by name as well as by reference, which is harmless.",
};

const home = mkdtempSync(join(tmpdir(), "rollcall-template-"));
const synthesised = join(home, "cdk.out", "rollcall.template.json");
let nowhere: Served;
let env: NodeJS.ProcessEnv;

beforeAll(async () => {
  nowhere = await serve(() => ({ status: 400, headers: {}, body: "Synthesis needs no account." }));
  env = sealedEnvironment({ home, endpoint: nowhere.origin, path: [await awsPrograms()] });
  await cdk(env, "synth", "--quiet", "--output", join(home, "cdk.out"));
}, 10 * MINUTE);
afterAll(async () => {
  rmSync(home, { recursive: true });
  await nowhere.close();
});

async function findings(file: string): Promise<string[]> {
  const output = await run("cfn-lint", ["--format", "json", "--non-zero-exit-code", "none", "--", file], {
    env,
  });
  return [...new Set<string>(JSON.parse(output).map(({ Rule }) => Rule.Id))];
}

it("gives cfn-lint nothing to report but what is set aside for a stated reason", async () => {
  expect(await findings(synthesised)).toEqual(Object.keys(SET_ASIDE));
});

it("gives cfn-lint no more to report with every option on", async () => {
  const [file, output] = [join(home, "hardened.yaml"), join(home, "hardened.out")];
  writeFileSync(file, JSON.stringify(HARDENED));
  await cdk(env, "synth", "--quiet", "--output", output, "-c", `config=${file}`);
  expect(await findings(join(output, "rollcall.template.json"))).toEqual(Object.keys(SET_ASIDE));
});

it("knows the same regions as cfn-lint to have no function URLs", async () => {
  const file = join(home, "url.json");
  const Properties = { AuthType: "NONE", TargetFunctionArn: "webhook" };
  writeFileSync(file, JSON.stringify({ Resources: { Url: { Type: "AWS::Lambda::Url", Properties } } }));
  const options = ["--format", "json", "--non-zero-exit-code", "none", "--regions", "ALL_REGIONS"];
  const output = await run("cfn-lint", [...options, "--", file], { env });
  const regions = JSON.parse(output).flatMap(({ Message }) => Message.match(/[a-z]+(-[a-z]+)+-\d/g) ?? []);
  expect(regions.sort()).toEqual(WITHOUT_FUNCTION_URLS);
});

it("would fail cfn-lint with a property that Lambda does not have", async () => {
  const template: Template = JSON.parse(readFileSync(synthesised, "utf8"));
  functionOf(template, "audit").properties.Memory = 512;
  const file = join(home, "mistaken.json");
  writeFileSync(file, JSON.stringify(template));
  expect(await findings(file)).toContain("E3002");
});
