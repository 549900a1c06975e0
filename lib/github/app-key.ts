import { createPrivateKey, type KeyObject, sign } from "node:crypto";
import * as z from "zod/mini";
import { type Millis, SECOND } from "../core/time.ts";
import { parseJson } from "../json.ts";
import { Obstructed } from "../obstructed.ts";

export interface AppKey {
  appId: string | number;
  key: KeyObject;
  installationId?: string | number;
}

/** Ids travel in URLs, so a key that was pasted in the wrong field must not pass for one. */
const id = z.union([z.string().check(z.regex(/^\s*[\w.-]{1,64}\s*$/), z.trim()), z.number()]);
const secretSchema = z.object({ appId: id, privateKey: z.string(), installationId: z.optional(id) });

/** No message quotes the secret. */
export function parseAppSecret(secret: string | undefined): AppKey {
  if (secret === undefined) throw new Obstructed("github-credentials", "the App's secret has not been set");
  const app = parseJson(secret, secretSchema);
  if (!app)
    throw new Obstructed(
      "github-credentials",
      "the App's secret must be JSON with appId, privateKey and optionally installationId",
    );
  const key = privateKeyOf(app.privateKey);
  if (key?.asymmetricKeyType !== "rsa") {
    throw new Obstructed(
      "github-credentials",
      "privateKey in the App's secret is not an RSA private key in PEM form",
    );
  }
  return { appId: app.appId, installationId: app.installationId, key };
}

function privateKeyOf(pem: string): KeyObject | undefined {
  try {
    return createPrivateKey(pem);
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
