import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { APP_SECRET_PLACEHOLDER } from "../../aws/settings.ts";
import { MIB, readTextFile } from "../../config/file.ts";
import { UserError } from "../../errors.ts";
import { messageOf } from "../../obstructed.ts";
import type { KeptSecrets } from "../backplane.ts";

const SECRET_FILES = { app: "app-secret.json", webhook: "webhook-secret" };

export interface DevState {
  ledgerPath: string;
  /** Tells this server's runners from those of any other, or of a deployed stack. */
  deploymentId: string;
  webhookSecretPath: string;
  webhookSecret: string;
  /** What `rollcall setup` stores. */
  secrets: KeptSecrets;
}

function secretsIn(directory: string): KeptSecrets {
  return {
    read(name) {
      const path = join(directory, SECRET_FILES[name]);
      const text = existsSync(path) ? readTextFile(path, MIB).trim() : "";
      return text === "" || text === APP_SECRET_PLACEHOLDER ? undefined : text;
    },
    write(name, value) {
      const path = join(directory, SECRET_FILES[name]);
      // A write that fails halfway must not cost the key that was there.
      writeFileSync(`${path}.new`, `${value}\n`, { mode: 0o600 });
      renameSync(`${path}.new`, path);
    },
  };
}

/** What survives a restart. The sandbox has a ledger of its own, whose runners exist nowhere else. */
export function openState(directory: string, mode: "sandbox" | "cluster"): DevState {
  const kept = (name: string, first: string): string => {
    const path = join(directory, name);
    if (!existsSync(path)) writeFileSync(path, `${first}\n`, { mode: 0o600 });
    return readTextFile(path, MIB).trim();
  };
  try {
    // Only in a directory that we made: the user's own may hold things that git should see.
    if (mkdirSync(directory, { recursive: true, mode: 0o700 })) kept(".gitignore", "*");
    return {
      ledgerPath: join(directory, `${mode}-ledger`),
      deploymentId: `dev/${kept("id", randomBytes(8).toString("hex"))}`,
      webhookSecretPath: join(directory, SECRET_FILES.webhook),
      webhookSecret: kept(SECRET_FILES.webhook, randomBytes(32).toString("hex")),
      secrets: secretsIn(directory),
    };
  } catch (error) {
    throw new UserError(
      `Cannot keep state in ${directory}: ${messageOf(error)}. Choose another place with --state.`,
    );
  }
}
