import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { eksToken } from "../../../lib/clients/aws/eks-token.ts";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { type Served, serve } from "../../../lib/sandbox/serve.ts";
import { run } from "../support/tools.ts";
import { awsPrograms, REGION, sealedEnvironment } from "./support/programs.ts";
import { type Keys, presignedUrl, signedAt, tokenOf, verifyToken } from "./support/token-verifier.ts";

const PRESIGN = fileURLToPath(new URL("support/presign.py", import.meta.url));
const user = { accessKeyId: "TESTUSER", secretAccessKey: "a/secret+key" };
const role = { accessKeyId: "TESTROLE", secretAccessKey: "another", sessionToken: "Fw//o+GZ=X~Iv(Y)*dz==" };
const now = Date.parse("2027-01-02T23:59:59Z");
const place = { cluster: "ci", region: REGION };
const expectation = { ...place, stsHost: `sts.${REGION}.amazonaws.com`, known: [user, role], now };

const home = mkdtempSync(join(tmpdir(), "rollcall-token-"));
let bin: string;
let nowhere: Served;

beforeAll(async () => {
  nowhere = await serve(() => ({ status: 400, headers: {}, body: "Signing needs no call." }));
  bin = await awsPrograms();
}, 10 * MINUTE);
afterAll(async () => {
  rmSync(home, { recursive: true });
  await nowhere.close();
});

const runAs = (keys: Keys, program: string, args: string[]) =>
  run(join(bin, program), args, { env: sealedEnvironment({ home, endpoint: nowhere.origin, keys }) });
const ourToken = async (credentials: Keys, at = now) =>
  (await eksToken({ ...place, credentials, now: at })).token;
const parameters = (url: URL) => Object.fromEntries(url.searchParams);

describe.each([
  ["without a session token", user],
  ["with a session token", role],
])("a token %s", (_, keys) => {
  it("has the signature that botocore gives for the same clock and keys", async () => {
    const theirs = new URL(await runAs(keys, "python", [PRESIGN, REGION, "ci", String(now / SECOND)]));
    const ours = presignedUrl(await ourToken(keys));
    expect(ours.origin + ours.pathname).toBe(theirs.origin + theirs.pathname);
    expect(parameters(ours)).toEqual(parameters(theirs));
  });

  // The CLI signs for the endpoint that it is given, here a local one, so its signature differs from ours.
  it("has the form of `aws eks get-token`'s, and the verifier accepts both", async () => {
    const { token } = JSON.parse(
      await runAs(keys, "aws", ["eks", "get-token", "--cluster-name", "ci"]),
    ).status;
    const theirs = presignedUrl(token);
    const then = { ...expectation, now: signedAt(theirs) };
    const ours = await ourToken(keys, then.now);
    expect(parameters(presignedUrl(ours))).toEqual({
      ...parameters(theirs),
      "X-Amz-Signature": expect.any(String),
    });
    expect(verifyToken(token, { ...then, stsHost: theirs.host })).toEqual({ accessKeyId: keys.accessKeyId });
    expect(verifyToken(ours, then)).toEqual({ accessKeyId: keys.accessKeyId });
  });
});

describe("the verifier", () => {
  it.each([
    ["X-Amz-Signature", "0".repeat(64), "wrong signature"],
    ["X-Amz-Date", "20270102T235958Z", "wrong signature"],
    ["X-Amz-Date", "today", "out of date"],
    ["X-Amz-Expires", "900", "wrong signature"],
    ["X-Amz-SignedHeaders", "host", "the cluster is not signed"],
    ["X-Amz-Security-Token", "another", "unknown credentials"],
    ["Action", "GetSessionToken", "not a call to GetCallerIdentity"],
  ])("refuses a token whose %s was changed to %s", async (name, value, refused) => {
    const url = presignedUrl(await ourToken(role));
    url.searchParams.set(name, value);
    expect(verifyToken(tokenOf(url), expectation)).toEqual({ refused });
  });

  it.each([
    ["for another cluster", { cluster: "other" }, "wrong signature"],
    ["made with another secret key", { known: [{ ...role, secretAccessKey: "x" }] }, "wrong signature"],
    ["over 15 minutes old", { now: now + 15 * MINUTE + SECOND }, "out of date"],
    ["from the future", { now: now - 6 * MINUTE }, "out of date"],
  ])("refuses a token %s", async (_, change, refused) => {
    expect(verifyToken(await ourToken(role), { ...expectation, ...change })).toEqual({ refused });
  });

  it("still accepts a token when Rollcall stops using it", async () => {
    const { token, expiresAt } = await eksToken({ ...place, credentials: role, now });
    expect(verifyToken(token, { ...expectation, now: expiresAt })).toEqual({ accessKeyId: role.accessKeyId });
  });
});
