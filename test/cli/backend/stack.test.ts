import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { stackBackend } from "../../../lib/cli/backend/stack.ts";
import { COORDINATES_DESCRIPTION } from "../../../lib/clients/aws/settings.ts";
import { type Served, serve } from "../../../lib/sandbox/serve.ts";

const COORDINATES = {
  name: "ci",
  table: "ledger",
  queueUrl: "http://127.0.0.1/0/wakes",
  auditFunction: "audit",
  appSecret: "app",
};
const STACKS = `<DescribeStacksResponse><DescribeStacksResult><Stacks><member><Outputs><member>
  <Description>${COORDINATES_DESCRIPTION}</Description><OutputValue>${JSON.stringify(COORDINATES)}</OutputValue>
  </member></Outputs></member></Stacks></DescribeStacksResult></DescribeStacksResponse>`;
const ROLE = `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId>
  <SecretAccessKey>x</SecretAccessKey><SessionToken>x</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
  </Credentials></AssumeRoleResult></AssumeRoleResponse>`;

let home: string;
let aws: Served;
/** The key that signed each request, and any MFA code in it. */
let signers: string[];

beforeEach(async () => {
  home = mkdtempSync(join(tmpdir(), "rollcall-profile-"));
  signers = [];
  aws = await serve(({ headers, body }) => {
    const form = new URLSearchParams(body);
    signers.push(
      `${/Credential=(\w+)/.exec(headers.authorization)[1]} ${form.get("TokenCode") ?? ""}`.trim(),
    );
    const answer = { AssumeRole: ROLE, DescribeStacks: STACKS }[form.get("Action")];
    return { status: 200, headers: {}, body: answer ?? "{}" };
  });
  const keys = JSON.stringify({ Version: 1, AccessKeyId: "HELPER", SecretAccessKey: "x" });
  writeFileSync(join(home, "helper.sh"), `echo ran >> ${join(home, "runs")}; echo '${keys}'`);
  writeFileSync(
    join(home, "config"),
    `[profile helper]
credential_process = sh ${join(home, "helper.sh")}
[profile user]
aws_access_key_id = USER
aws_secret_access_key = x
[profile mfa]
source_profile = user
role_arn = arn:aws:iam::111111111111:role/on-call
mfa_serial = phone
`,
  );
  vi.stubEnv("AWS_CONFIG_FILE", join(home, "config"));
  vi.stubEnv("AWS_SHARED_CREDENTIALS_FILE", join(home, "none"));
  vi.stubEnv("AWS_ENDPOINT_URL", aws.origin);
  vi.stubEnv("AWS_REGION", "eu-west-1");
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
});
afterEach(async () => {
  vi.unstubAllEnvs();
  rmSync(home, { recursive: true });
  await aws.close();
});

async function command(profile: string, code?: string): Promise<void> {
  vi.stubEnv("AWS_PROFILE", profile);
  const { backplane } = await stackBackend("ci", undefined, async () => code);
  await backplane.readSecret("app");
  await backplane.invoke({});
}

it("sends a profile's MFA code once, and signs every call as its role", async () => {
  await command("mfa", "123456");
  expect(signers).toEqual(["USER 123456", "ROLE", "ROLE", "ROLE"]);
});

it("says what to do when nobody gives the code", async () => {
  await expect(command("mfa")).rejects.toMatchObject({
    exitCode: 3,
    message: expect.stringMatching(/needs an MFA code/),
  });
});

it("runs a credential_process once, so that no later call's deadline waits for it", async () => {
  await command("helper");
  expect([readFileSync(join(home, "runs"), "utf8"), signers]).toEqual([
    "ran\n",
    ["HELPER", "HELPER", "HELPER"],
  ]);
});
