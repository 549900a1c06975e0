import { generateKeyPairSync, type KeyPairSyncResult } from "node:crypto";
import { scopeOf } from "../core/model/scope.ts";
import type { SecretName } from "../runtime/runtime.ts";

const APP_ID = 1;
const WEBHOOK_SECRET = "sandbox-webhook-secret";
const PERSONAL_ACCESS_TOKEN = "sandbox-personal-access-token";

/** Making a key takes longer than many a simulation, so a process makes each once. */
const keyPairs: KeyPairSyncResult<string, string>[] = [];

export interface Credentials {
  /** What the simulated GitHub knows. */
  github: { app: { id: number; publicKey: string }; webhookSecret: string; personalAccessToken: string };
  /** What Secrets Manager holds. */
  secrets: Partial<Record<SecretName, string>>;
}

function keyPair(generation: number): KeyPairSyncResult<string, string> {
  keyPairs[generation] ??= generateKeyPairSync("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
  });
  return keyPairs[generation];
}

/** A world starts with generation 0. Any other is something to rotate to. */
export function sandboxCredentials(generation = 0): Credentials {
  const keys = keyPair(generation);
  const webhookSecret = WEBHOOK_SECRET + "-next".repeat(generation);
  return {
    github: {
      app: { id: APP_ID, publicKey: keys.publicKey },
      webhookSecret,
      personalAccessToken: PERSONAL_ACCESS_TOKEN,
    },
    secrets: { webhook: webhookSecret, app: JSON.stringify({ appId: APP_ID, privateKey: keys.privateKey }) },
  };
}

/** What each host of these scopes knows, by origin, and secrets that fit. Each has an App and a token of its own. */
export function credentialsFor(
  firstUrl: string,
  urls: readonly string[],
): { at(origin: string): Credentials["github"]; secrets: Credentials["secrets"] } {
  const { github, secrets } = sandboxCredentials();
  const scopes = [firstUrl, ...urls].map(scopeOf);
  const origins = [...new Set(scopes.map(({ origin }) => origin))];
  const at = (origin: string): Credentials["github"] => {
    const index = origins.indexOf(origin);
    const app = { ...github.app, id: APP_ID + index };
    return { ...github, app, personalAccessToken: "other-".repeat(index) + PERSONAL_ACCESS_TOKEN };
  };
  const { privateKey } = keyPair(0);
  const entries = [
    ...origins.slice(1).map((origin) => [origin, { appId: at(origin).app.id, privateKey }]),
    ...scopes
      .filter(({ kind }) => kind === "enterprise")
      .map(({ url, origin }) => [url, { token: at(origin).personalAccessToken }]),
  ];
  const app = {
    appId: APP_ID,
    privateKey,
    ...(entries.length > 0 && { scopes: Object.fromEntries(entries) }),
  };
  return { at, secrets: { ...secrets, app: JSON.stringify(app) } };
}
