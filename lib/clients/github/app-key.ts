import { createPrivateKey, type KeyObject, sign } from "node:crypto";
import { type Millis, SECOND } from "../../core/util/time.ts";

export interface AppKey {
  appId: string | number;
  key: KeyObject;
  installationId?: string | number;
}

export function rsaKeyOf(pem: string): KeyObject | undefined {
  try {
    const key = createPrivateKey(pem);
    return key.asymmetricKeyType === "rsa" ? key : undefined;
  } catch {
    return undefined;
  }
}

/** Dated a minute back, and short of GitHub's ten minutes, to allow for clocks that differ. */
export function appJwt({ appId, key }: AppKey, now: Millis): string {
  const seconds = Math.floor(now / SECOND);
  const issuer = Number(appId) || appId;
  const unsigned = [
    { alg: "RS256", typ: "JWT" },
    { iat: seconds - 60, exp: seconds + 8 * 60, iss: issuer },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${unsigned}.${sign("sha256", Buffer.from(unsigned), key).toString("base64url")}`;
}
