import { generateKeyPairSync, type KeyPairSyncResult } from "node:crypto";
import type { SecretName } from "../runtime.ts";

const APP_ID = 1;
const WEBHOOK_SECRET = "sandbox-webhook-secret";

/** Making a key takes longer than many a simulation, so a process makes one. */
let keys: KeyPairSyncResult<string, string> | undefined;

export interface Credentials {
  /** What the simulated GitHub knows. */
  github: { app: { id: number; publicKey: string }; webhookSecret: string };
  /** What Secrets Manager holds. */
  secrets: Partial<Record<SecretName, string>>;
}

export function sandboxCredentials(): Credentials {
  keys ??= generateKeyPairSync("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
  });
  return {
    github: { app: { id: APP_ID, publicKey: keys.publicKey }, webhookSecret: WEBHOOK_SECRET },
    secrets: { webhook: WEBHOOK_SECRET, app: JSON.stringify({ appId: APP_ID, privateKey: keys.privateKey }) },
  };
}
