import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MIB, readTextFile } from "../../config/file.ts";
import { UserError } from "../../errors.ts";
import { messageOf } from "../../obstructed.ts";

export interface DevState {
  ledgerPath: string;
  /** Tells this server's runners from those of any other, or of a deployed stack. */
  deploymentId: string;
  webhookSecretPath: string;
  webhookSecret: string;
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
      webhookSecretPath: join(directory, "webhook-secret"),
      webhookSecret: kept("webhook-secret", randomBytes(32).toString("hex")),
    };
  } catch (error) {
    throw new UserError(
      `Cannot keep state in ${directory}: ${messageOf(error)}. Choose another place with --state.`,
    );
  }
}
