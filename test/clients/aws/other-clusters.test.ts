import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { afterEach, expect, it, vi } from "vitest";
import { EksClusters } from "../../../lib/clients/aws/clusters.ts";
import { listen } from "../../support/loopback.ts";

const ROLE = "arn:aws:iam::222222222222:role/rollcall";
const CLUSTERS = {
  west: { name: "builds", region: "us-west-2" },
  partner: { name: "theirs", region: "ap-south-1", roleArn: ROLE },
  distrustful: { roleArn: `${ROLE}-other` },
};
const ASSUMED = `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASSUMED</AccessKeyId>
  <SecretAccessKey>key</SecretAccessKey><SessionToken>session</SessionToken>
  <Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`;
const DENIED =
  "<ErrorResponse><Error><Code>AccessDenied</Code><Message>not trusted</Message></Error></ErrorResponse>";

afterEach(() => vi.unstubAllEnvs());

/** Each call is noted as who signed it, for which region and service, and what it asked for. */
async function setUp() {
  const calls: string[] = [];
  const server = createServer(async (request, response) => {
    const [, who, region, service] = /Credential=(\w+)\/\d+\/([\w-]+)\/(\w+)/.exec(
      request.headers.authorization,
    );
    const role = new URLSearchParams(await text(request)).get("RoleArn");
    calls.push(`${who} ${region} ${service} ${role ?? request.url}`);
    const cluster = { endpoint: "https://ci.example", certificateAuthority: { data: btoa("PEM") } };
    if (!role) response.end(JSON.stringify({ cluster }));
    else if (role === ROLE) response.end(ASSUMED);
    else response.writeHead(403).end(DENIED);
  });
  vi.stubEnv("AWS_ENDPOINT_URL", `http://${await listen(server)}`);
  vi.stubEnv("AWS_CONFIG_FILE", "/dev/null");
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
  const own = { region: "eu-west-1", credentials: { accessKeyId: "OWN", secretAccessKey: "test" } };
  return { calls, clusters: new EksClusters(Date, CLUSTERS, own) };
}

const presigned = (token: string) => new URL(Buffer.from(token.split(".")[1], "base64url").toString());

it("reaches a cluster in another region in the function's own role", async () => {
  const { calls, clusters } = await setUp();
  const { token } = await clusters.access("west");
  expect(calls).toEqual(["OWN us-west-2 eks /clusters/builds"]);
  expect(presigned(token).host).toBe("sts.us-west-2.amazonaws.com");
});

it("describes a cluster in another account, and signs its token, in the assumed role", async () => {
  const { calls, clusters } = await setUp();
  const { searchParams } = presigned((await clusters.access("partner")).token);
  expect(calls).toEqual([`OWN eu-west-1 sts ${ROLE}`, "ASSUMED ap-south-1 eks /clusters/theirs"]);
  expect(searchParams.get("X-Amz-Credential")).toMatch(/^ASSUMED\/\d+\/ap-south-1\/sts/);
  expect(searchParams.get("X-Amz-Security-Token")).toBe("session");
});

it("names a role that refuses, and still reaches the other clusters", async () => {
  const { calls, clusters } = await setUp();
  await expect(clusters.access("distrustful")).rejects.toThrow(
    `${ROLE}-other could not be assumed: not trusted`,
  );
  await clusters.access("constructor");
  expect(calls.at(-1)).toBe("OWN eu-west-1 eks /clusters/constructor");
});
