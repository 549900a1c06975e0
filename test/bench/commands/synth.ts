import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SECOND } from "../../../lib/core/util/time.ts";
import manifest from "../../../package.json" with { type: "json" };
import { spelled } from "../../support/cloudwatch.ts";
import { atMost, type Measure } from "../measure.ts";
import { configuration } from "./inputs.ts";
import { ROOT, timed } from "./timer.ts";

const APP = `
const { App } = require(${JSON.stringify(join(ROOT, "node_modules/aws-cdk-lib"))});
const { RollcallStack, loadConfig } = require(${JSON.stringify(join(ROOT, manifest.main))});
new RollcallStack(new App(), loadConfig("synth.yaml"));
`;

/** The CDK uploads a template to S3, whose limit this is. */
const TEMPLATE_BYTES = 1_000_000;
const LIMITS = { resources: 500, outputs: 200, widgets: 500 };

interface Template {
  Resources: Record<string, { Type: string; Properties: Record<string, unknown> }>;
  Outputs: object;
}

export async function synth(pools: number, cwd: string, env: NodeJS.ProcessEnv): Promise<Measure[]> {
  await writeFile(join(cwd, "synth.yaml"), configuration(pools));
  await writeFile(join(cwd, "app.cjs"), APP);
  const command = [
    join(ROOT, "node_modules/aws-cdk/bin/cdk"),
    "synth",
    "--app",
    "node app.cjs",
    "--no-lookups",
  ];
  const check = (output: string) => assert.match(output, /AWS::Lambda::Function/);
  const time = await timed(command, { cwd, env, rounds: 1, check });

  const text = await readFile(join(cwd, "cdk.out/rollcall.template.json"), "utf8");
  const { Resources, Outputs }: Template = JSON.parse(text);
  const all = (type: string) => Object.values(Resources).filter(({ Type }) => Type.endsWith(type));
  const dashboard = spelled(all("::Dashboard")[0]?.Properties.DashboardBody);
  const name = `cdk synth, ${pools} ${pools === 1 ? "pool" : "pools"}`;
  return [
    atMost(name, time / SECOND, "s"),
    atMost(`${name}: resources`, Object.keys(Resources).length, "resources", LIMITS.resources),
    atMost(`${name}: template`, Buffer.byteLength(text), "bytes", TEMPLATE_BYTES),
    atMost(`${name}: outputs`, Object.keys(Outputs).length, "outputs", LIMITS.outputs),
    atMost(`${name}: dashboard widgets`, JSON.parse(dashboard).widgets.length, "widgets", LIMITS.widgets),
    atMost(`${name}: dashboard`, Buffer.byteLength(dashboard), "bytes"),
    atMost(`${name}: alarms`, all("Alarm").length, "alarms"),
  ];
}
