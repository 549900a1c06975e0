import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { APP_SECRET_PLACEHOLDER } from "../../clients/aws/settings.ts";
import { MIB, readTextFile } from "../../config/file.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { KeptSecrets } from "../backplane.ts";
import { FileStore } from "./file-store.ts";
import { itemsInLevelDb } from "./leveldb.ts";
import { lock } from "./lock.ts";
import { writeWhole } from "./write-whole.ts";

const SECRET_FILES = { app: "app-secret.json", webhook: "webhook-secret" };
const OWN_FILE =
  /^(\.gitignore|lock|id|control\.json|app-secret\.json|webhook-secret|(sandbox|cluster)-ledger.*)(\.new)?$/;

export interface DevState {
  ledgerPath: string;
  store: FileStore;
  /** Tells this server's runners from those of any other, or of a deployed stack. */
  deploymentId: string;
  webhookSecretPath: string;
  webhookSecret: string;
  /** What `rollcall setup` stores. */
  secrets: KeptSecrets;
  /** Lets another server have the directory. */
  release(): void;
}

function secretsIn(directory: string): KeptSecrets {
  return {
    read(name) {
      const path = join(directory, SECRET_FILES[name]);
      const text = existsSync(path) ? readTextFile(path, MIB).trim() : "";
      return text === "" || text === APP_SECRET_PLACEHOLDER ? undefined : text;
    },
    write: (name, value) => writeWhole(join(directory, SECRET_FILES[name]), `${value}\n`),
  };
}

/**
 * What survives a restart. The sandbox has a ledger of its own, whose runners exist nowhere else. One server at a
 * time has the directory, since the other commands find theirs by it.
 */
export function openState(directory: string, mode: "sandbox" | "cluster"): DevState {
  const kept = (name: string, first: string): string => {
    const path = join(directory, name);
    const text = existsSync(path) ? readTextFile(path, MIB).trim() : "";
    if (text === "") writeWhole(path, `${first}\n`);
    return text || first;
  };
  let release: (() => void) | undefined;
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    release = lock(join(directory, "lock"));
    // The user's own directory may hold things that git should see.
    if (readdirSync(directory).every((name) => OWN_FILE.test(name))) kept(".gitignore", "*");
    const ledgerPath = join(directory, `${mode}-ledger.jsonl`);
    return {
      deploymentId: `dev/${kept("id", randomBytes(8).toString("hex"))}`,
      webhookSecretPath: join(directory, SECRET_FILES.webhook),
      webhookSecret: kept(SECRET_FILES.webhook, randomBytes(32).toString("hex")),
      secrets: secretsIn(directory),
      ledgerPath,
      store: new FileStore(ledgerPath, () => itemsInLevelDb(join(directory, `${mode}-ledger`))),
      release,
    };
  } catch (error) {
    release?.();
    if (error instanceof UserError) throw error;
    throw new UserError(
      `Cannot keep state in ${directory}: ${messageOf(error)}. Choose another place with --state.`,
    );
  }
}
