import { createHash } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { FUNCTION_NAMES, type FunctionName } from "../../../../infra/bundle.ts";
import { run } from "../../support/tools.ts";
import type { Keys } from "./token-verifier.ts";

export const ROOT = fileURLToPath(new URL("../../../..", import.meta.url));
export const FUNCTIONS: FunctionName[] = [...FUNCTION_NAMES];
const ACCESS_ENTRY = "AWS::EKS::AccessEntry";

// biome-ignore lint/suspicious/noExplicitAny: a template's properties are whatever CloudFormation allows.
type Properties = Record<string, any>;

export interface Template {
  Resources: Record<string, { Type: string; Properties: Properties }>;
  Outputs: Record<string, { Value: unknown }>;
}

export function cdk(env: NodeJS.ProcessEnv, ...args: string[]): Promise<string> {
  return run(join(ROOT, "node_modules/.bin/cdk"), args, { cwd: ROOT, env });
}

export function resourcesOf(template: Template, type: string): Properties[] {
  return Object.values(template.Resources).flatMap((each) => (each.Type === type ? [each.Properties] : []));
}

export function functionOf(template: Template, name: FunctionName): { id: string; properties: Properties } {
  const found = Object.entries(template.Resources).find(
    ([id, { Type }]) => Type === "AWS::Lambda::Function" && id.toLowerCase().startsWith(`rollcall${name}`),
  );
  if (!found) throw new Error(`The template has no ${name} function`);
  return { id: found[0], properties: found[1].Properties };
}

export function accessEntryOf(template: Template, name: FunctionName): Properties | undefined {
  const role = outputFor(functionOf(template, name).properties.Role);
  return resourcesOf(template, ACCESS_ENTRY).find(({ PrincipalArn }) => outputFor(PrincipalArn) === role);
}

export interface Deployed {
  /** As synthesised, with none of the changes for the emulator. */
  template: Template;
  outputs: Record<string, string>;
  /** What a function's `Ref`, one of its variables or a policy's `Resource` came to. */
  resolve(expression: unknown): string;
}

export interface Deployment {
  env: NodeJS.ProcessEnv;
  /** Holds rollcall.yaml, and gets cdk.out. */
  directory: string;
  stack: string;
  /** Where the functions are to find AWS. */
  endpoint: string;
  keys: Record<FunctionName, Keys>;
}

/** `cdk synth`, `cdk bootstrap` and `cdk deploy` of the real app. The bundles go up untouched. */
export async function deploy(deployment: Deployment): Promise<Deployed> {
  const { env, directory, stack } = deployment;
  const assembly = join(directory, "cdk.out");
  const outputsFile = join(assembly, "outputs.json");

  await cdk(
    env,
    "synth",
    "--quiet",
    "--output",
    assembly,
    "-c",
    `config=${join(directory, "rollcall.yaml")}`,
  );
  const template = await adaptAssembly(deployment);
  await cdk(env, "bootstrap", "--app", assembly);
  await cdk(env, "deploy", "--app", assembly, "--require-approval", "never", "--outputs-file", outputsFile);

  return readDeployed(template, outputsFile, stack);
}

export async function readDeployed(
  template: Template,
  outputsFile: string,
  stack: string,
): Promise<Deployed> {
  const outputs = JSON.parse(await readFile(outputsFile, "utf8"))[stack];
  return { template, outputs, resolve: (expression) => outputs[outputFor(expression)] };
}

/** Changes the template in cdk.out to one that the emulator takes, and gives the original. */
export async function adaptAssembly(deployment: Deployment): Promise<Template> {
  const file = join(deployment.directory, "cdk.out", `${deployment.stack}.template.json`);
  const template: Template = JSON.parse(await readFile(file, "utf8"));
  await writeFile(file, JSON.stringify(await forEmulator(template, deployment)));
  return template;
}

async function forEmulator(original: Template, { endpoint, keys }: Deployment): Promise<Template> {
  const template = structuredClone(original);
  // ministack rolls back a stack that has either. The token webhook reads access entries from the original.
  for (const [id, { Type }] of Object.entries(template.Resources)) {
    if (Type === ACCESS_ENTRY || Type === "AWS::Logs::QueryDefinition") delete template.Resources[id];
  }

  // It also refuses an alarm on a query. The dashboard refers to each, so a plain one stands in.
  for (const alarm of resourcesOf(template, "AWS::CloudWatch::Alarm").filter(({ Metrics }) => Metrics))
    Object.assign(alarm, { Metrics: undefined, Namespace: "StandIn", MetricName: alarm.AlarmName });

  const expressions = resourcesOf(template, "AWS::IAM::Policy")
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
    .flatMap(({ Resource }) => Resource);
  const preload = await readFile(new URL("preload.mjs", import.meta.url), "base64");
  for (const name of FUNCTIONS) {
    const { id, properties } = functionOf(template, name);
    const variables = properties.Environment.Variables;
    expressions.push({ Ref: id }, ...Object.values(variables));
    variables.AWS_ENDPOINT_URL = endpoint;
    variables.AWS_EC2_METADATA_DISABLED = "true";
    variables.ROLE_KEYS = JSON.stringify(keys[name]);
    variables.NODE_OPTIONS = `--import=data:text/javascript;base64,${preload}`;
  }
  // As outputs, these are evaluated by the emulator's CloudFormation and not by the tests.
  for (const Value of expressions) template.Outputs[outputFor(Value)] = { Value };
  return template;
}

function outputFor(expression: unknown): string {
  return `Value${createHash("sha256").update(JSON.stringify(expression)).digest("hex").slice(0, 16)}`;
}
