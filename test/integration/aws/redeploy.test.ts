import { randomBytes } from "node:crypto";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { MINUTE } from "../../../lib/core/util/time.ts";
import { jobEvent, signed } from "../../support/webhooks.ts";
import { run } from "../support/tools.ts";
import { deploy, FUNCTIONS } from "./support/cdk.ts";
import { findEmulator } from "./support/emulator.ts";
import { awsPrograms, DUMMY_KEYS, lambdaPrograms, sealedEnvironment } from "./support/programs.ts";

// ministack ignores DeletionPolicy, so what an earlier stack would have left is made by hand.
it("takes up a table and secrets that are there, and leaves them when it is deleted", {
  timeout: 10 * MINUTE,
}, async () => {
  const home = await mkdtemp(join(tmpdir(), "rollcall-redeploy-"));
  onTestFinished(() => rm(home, { recursive: true, force: true }));
  const path = await Promise.all([awsPrograms(), lambdaPrograms()]);
  const { endpoint, stop } = await findEmulator(home);
  onTestFinished(stop);
  const env = sealedEnvironment({ home, endpoint, path });
  const aws = async (...args: string[]) => JSON.parse((await run("aws", args, { cwd: home, env })) || "{}");
  const stack = `test-${randomBytes(4).toString("hex")}`;

  const { TableDescription } = await aws(
    ...["dynamodb", "create-table", "--table-name", stack, "--billing-mode", "PAY_PER_REQUEST"],
    ...["--attribute-definitions", "AttributeName=pk,AttributeType=S", "AttributeName=sk,AttributeType=S"],
    ...["--key-schema", "AttributeName=pk,KeyType=HASH", "AttributeName=sk,KeyType=RANGE"],
  );
  const secret = async (name: string, value: string) =>
    (await aws("secretsmanager", "create-secret", "--name", `${stack}-${name}`, "--secret-string", value))
      .ARN;
  const [appSecretArn, webhookSecretArn] = await Promise.all([
    secret("app", "{}"),
    secret("webhook", "kept"),
  ]);

  const config = {
    name: stack,
    github: { url: `${endpoint}/acme` },
    cluster: "ci",
    aws: {
      tableName: TableDescription.TableName,
      appSecretArn,
      webhookSecretArn,
      webhook: { via: "load-balancer" },
    },
    pools: { linux: {} },
  };
  await writeFile(join(home, "rollcall.yaml"), JSON.stringify(config));
  const keys = Object.fromEntries(FUNCTIONS.map((name) => [name, DUMMY_KEYS]));
  const { outputs } = await deploy({ env, directory: home, stack, endpoint, keys });

  const { body, headers } = signed("kept", jobEvent("queued"));
  const multiValueHeaders = Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [name, [value]]),
  );
  await writeFile(
    join(home, "event.json"),
    JSON.stringify({ requestContext: { elb: {} }, multiValueHeaders, body }),
  );
  await aws(
    "lambda",
    "invoke",
    "--function-name",
    outputs.WebhookFunctionArn,
    "--payload",
    "file://event.json",
    "answer.json",
  );
  expect(JSON.parse(await readFile(join(home, "answer.json"), "utf8"))).toMatchObject({
    statusDescription: "202 Accepted",
  });

  await aws("cloudformation", "delete-stack", "--stack-name", stack);
  await expect(aws("lambda", "get-function", "--function-name", outputs.WebhookFunctionArn)).rejects.toThrow(
    "ResourceNotFound",
  );
  const { Items } = await aws("dynamodb", "scan", "--table-name", stack);
  expect(Items).toContainEqual(expect.objectContaining({ sk: { S: "job#1" } }));
  expect(await aws("secretsmanager", "get-secret-value", "--secret-id", webhookSecretArn)).toMatchObject({
    SecretString: "kept",
  });
});
