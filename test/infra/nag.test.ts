import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { App, Validations } from "aws-cdk-lib";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { AwsSolutionsChecks } from "cdk-nag";
import { afterAll, expect, it } from "vitest";
import { RollcallStack } from "../../infra/stack.ts";
import { loadConfig, parseConfig } from "../../lib/config/load.ts";
import { HARDENED } from "../support/hardened.ts";

const outdir = mkdtempSync(join(tmpdir(), "rollcall-nag-"));
afterAll(() => rmSync(outdir, { recursive: true }));

const sampleStack = () => new RollcallStack(new App({ outdir }), loadConfig("rollcall.yaml"));
const findings = (stack: RollcallStack) =>
  new AwsSolutionsChecks().validateScope(stack).violations.map(({ ruleName }) => ruleName);

it("passes cdk-nag's AWS Solutions rules, with three set aside for a stated reason", () => {
  const stack = sampleStack();
  expect(findings(stack)).toEqual([]);

  const acknowledged = stack.node
    .findAll()
    .flatMap(({ node }) => node.metadata)
    .filter(({ type }) => type === Validations.ACKNOWLEDGED_RULES_METADATA_KEY);
  const rules = Object.entries(Object.assign({}, ...acknowledged.map(({ data }) => data)));
  expect(rules.filter(([id]) => id.includes("AwsSolutions")).sort()).toEqual([
    [expect.stringContaining("AwsSolutions-IAM5"), expect.stringContaining("GetAccountSettings")],
    [expect.stringMatching(/AwsSolutions-L1$/), expect.stringContaining("Node 24")],
    [expect.stringMatching(/AwsSolutions-SMG4$/), expect.stringContaining("cannot rotate")],
  ]);
});

it("passes them with every option on", () => {
  expect(findings(new RollcallStack(new App({ outdir }), parseConfig(HARDENED)))).toEqual([]);
});

it("would fail them with a queue that takes plain HTTP", () => {
  const stack = sampleStack();
  new Queue(stack, "Careless");
  expect(findings(stack)).toContain("AwsSolutions-SQS4");
});
