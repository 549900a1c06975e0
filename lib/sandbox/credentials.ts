import { generateKeyPairSync, type KeyPairSyncResult } from "node:crypto";
import type { SecretName } from "../runtime.ts";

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

/** A world starts with generation 0. Any other is something to rotate to. */
export function sandboxCredentials(generation = 0): Credentials {
  keyPairs[generation] ??= generateKeyPairSync("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
  });
  const keys = keyPairs[generation];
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
