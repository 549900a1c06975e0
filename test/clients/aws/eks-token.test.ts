import { expect, it } from "vitest";
import { eksToken } from "../../../lib/clients/aws/eks-token.ts";
import { HOUR, MINUTE } from "../../../lib/core/util/time.ts";

const now = Date.parse("2027-01-02T03:04:05Z");
const credentials = {
  accessKeyId: "AKIDEXAMPLE",
  secretAccessKey: "secret",
  sessionToken: "session/+=token",
};
const request = { credentials, region: "eu-west-1", cluster: "ci", now };
const urlIn = (token: string) =>
  new URL(Buffer.from(token.replace("k8s-aws-v1.", ""), "base64url").toString());

it("signs as botocore does for the same keys, cluster and time", async () => {
  const { token } = await eksToken(request);
  expect(token).toMatch(/^k8s-aws-v1\.[\w-]+$/);
  expect(Object.fromEntries(urlIn(token).searchParams)).toEqual({
    Action: "GetCallerIdentity",
    Version: "2011-06-15",
    "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
    "X-Amz-Credential": "AKIDEXAMPLE/20270102/eu-west-1/sts/aws4_request",
    "X-Amz-Date": "20270102T030405Z",
    "X-Amz-Expires": "60",
    "X-Amz-Security-Token": "session/+=token",
    "X-Amz-SignedHeaders": "host;x-k8s-aws-id",
    "X-Amz-Signature": "bec5e31669f68c90963f61c66b1423bc9a32728708dfd567dc8463e2f519999e",
  });
});

it.each([
  ["us-east-1", "sts.us-east-1.amazonaws.com"],
  ["us-gov-west-1", "sts.us-gov-west-1.amazonaws.com"],
  ["cn-north-1", "sts.cn-north-1.amazonaws.com.cn"],
  ["eusc-de-east-1", "sts.eusc-de-east-1.amazonaws.eu"],
  ["us-iso-east-1", "sts.us-iso-east-1.c2s.ic.gov"],
  ["us-isob-east-1", "sts.us-isob-east-1.sc2s.sgov.gov"],
])("names the regional STS host of %s", async (region, host) => {
  expect(urlIn((await eksToken({ ...request, region })).token).host).toBe(host);
});

it("expires in ten minutes, or a minute before its credentials if that is sooner", async () => {
  const lifetimeWith = async (left: number) => {
    const expiring = { ...credentials, expiration: new Date(now + left) };
    return (await eksToken({ ...request, credentials: expiring })).expiresAt - now;
  };
  expect(await lifetimeWith(HOUR)).toBe(10 * MINUTE);
  expect(await lifetimeWith(4 * MINUTE)).toBe(3 * MINUTE);
});
