import { createHash, createHmac } from "node:crypto";
import { MINUTE, type Millis } from "../../../../lib/core/util/time.ts";

const PREFIX = "k8s-aws-v1.";
const LONGEST_TOKEN = 4096;
const TOKEN_LIFE = 15 * MINUTE;
const CLOCK_SKEW = 5 * MINUTE;
const CLUSTER_HEADER = "x-k8s-aws-id";

export interface Keys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export interface Expectation {
  cluster: string;
  region: string;
  stsHost: string;
  known: readonly Keys[];
  now: Millis;
}

export type Verdict = { accessKeyId: string } | { refused: string };

export function presignedUrl(token: string): URL {
  return new URL(Buffer.from(token.slice(PREFIX.length), "base64url").toString());
}

export function tokenOf(url: URL): string {
  return PREFIX + Buffer.from(url.href).toString("base64url");
}

/** NaN unless the URL has a well-formed `X-Amz-Date`. */
export function signedAt(url: URL): Millis {
  const parts = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z$/.exec(url.searchParams.get("X-Amz-Date") ?? "");
  return parts ? Date.parse(`${parts.slice(1, 4).join("-")}T${parts.slice(4).join(":")}Z`) : Number.NaN;
}

/** What EKS and STS check between them. It shares no code with the signer that it judges. */
export function verifyToken(token: string, { cluster, region, stsHost, known, now }: Expectation): Verdict {
  const encoded = token.startsWith(PREFIX) ? token.slice(PREFIX.length) : "";
  const decodes = /^[\w-]+$/.test(encoded) && URL.canParse(Buffer.from(encoded, "base64url").toString());
  if (!decodes || token.length > LONGEST_TOKEN) return { refused: "not an EKS token" };

  const url = presignedUrl(token);
  const parameter = (name: string): string | undefined => url.searchParams.get(name) ?? undefined;
  if (url.host !== stsHost || url.pathname !== "/" || parameter("Action") !== "GetCallerIdentity") {
    return { refused: "not a call to GetCallerIdentity" };
  }
  if (parameter("X-Amz-SignedHeaders") !== `host;${CLUSTER_HEADER}`) {
    return { refused: "the cluster is not signed" };
  }
  const age = now - signedAt(url);
  if (!(age >= -CLOCK_SKEW && age <= TOKEN_LIFE)) return { refused: "out of date" };

  const date = parameter("X-Amz-Date") ?? "";
  const scope = [date.slice(0, 8), region, "sts", "aws4_request"];
  const keys = known.find((each) => parameter("X-Amz-Credential") === [each.accessKeyId, ...scope].join("/"));
  if (!keys || keys.sessionToken !== parameter("X-Amz-Security-Token")) {
    return { refused: "unknown credentials" };
  }

  const digest = sha256(canonicalRequest(url, cluster));
  const stringToSign = ["AWS4-HMAC-SHA256", date, scope.join("/"), digest].join("\n");
  const signature = [...scope, stringToSign].reduce<Buffer>(
    (key, part) => createHmac("sha256", key).update(part).digest(),
    Buffer.from(`AWS4${keys.secretAccessKey}`),
  );
  return signature.toString("hex") === parameter("X-Amz-Signature")
    ? { accessKeyId: keys.accessKeyId }
    : { refused: "wrong signature" };
}

/** The cluster supplies its own name, so a token for another cluster has the wrong signature. */
function canonicalRequest(url: URL, cluster: string): string {
  const query = [...url.searchParams]
    .filter(([name]) => name !== "X-Amz-Signature")
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map((pair) => pair.map(percentEncode).join("="));
  const headers = `host:${url.host}\n${CLUSTER_HEADER}:${cluster}\n`;
  return ["GET", "/", query.join("&"), headers, `host;${CLUSTER_HEADER}`, sha256("")].join("\n");
}

function percentEncode(text: string): string {
  return encodeURIComponent(text).replace(
    /[!'()*]/g,
    (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

function sha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
