import { partition } from "@aws-sdk/core/client";
import { Sha256 } from "@smithy/core/checksum";
import { buildQueryString } from "@smithy/core/protocols";
import { SignatureV4 } from "@smithy/signature-v4";
import { MINUTE, type Millis } from "../../core/util/time.ts";

/** EKS accepts a token for 15 minutes, whatever its URL says. The rest is room for clock skew. */
const TOKEN_LIFETIME: Millis = 10 * MINUTE;
const CREDENTIALS_MARGIN: Millis = MINUTE;
const URL_LIFETIME_SECONDS = 60;

export interface TokenRequest {
  credentials: { accessKeyId: string; secretAccessKey: string; sessionToken?: string; expiration?: Date };
  region: string;
  cluster: string;
  now: Millis;
}

export interface EksToken {
  token: string;
  expiresAt: Millis;
}

/** A presigned call to STS, which the cluster makes to learn who we are. Signing it needs no network. */
export async function eksToken({ credentials, region, cluster, now }: TokenRequest): Promise<EksToken> {
  const hostname = `sts.${region}.${partition(region).dnsSuffix}`;
  const signer = new SignatureV4({ credentials, region, service: "sts", sha256: Sha256 });
  const { query = {} } = await signer.presign(
    {
      method: "GET",
      protocol: "https:",
      hostname,
      path: "/",
      query: { Action: "GetCallerIdentity", Version: "2011-06-15" },
      headers: { host: hostname, "x-k8s-aws-id": cluster },
    },
    { signingDate: new Date(now), expiresIn: URL_LIFETIME_SECONDS },
  );
  const url = `https://${hostname}/?${buildQueryString(query)}`;
  const credentialsEnd = credentials.expiration?.getTime() ?? Number.POSITIVE_INFINITY;
  return {
    token: `k8s-aws-v1.${Buffer.from(url).toString("base64url")}`,
    expiresAt: Math.min(now + TOKEN_LIFETIME, credentialsEnd - CREDENTIALS_MARGIN),
  };
}
