import { randomBytes } from "node:crypto";
import { APP_SECRET_PLACEHOLDER } from "../../clients/aws/settings.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { Target } from "../backend/backend.ts";
import { AppSecret, type Entry } from "./app-secret.ts";
import type { Setup } from "./context.ts";

/** The one that all of a deployment's webhooks share. An imported secret may still be empty. */
export async function webhookSecretOf({ backplane }: Target): Promise<string> {
  const stored = await backplane.readSecret("webhook");
  if (stored) return stored;
  const made = randomBytes(32).toString("hex");
  await backplane.writeSecret("webhook", made);
  return made;
}

/** Writes back what is there, since only a write shows that one is allowed. */
export async function proveWritable(target: Target, withWebhook: boolean): Promise<void> {
  const { backplane } = target;
  await backplane.writeSecret("app", (await backplane.readSecret("app")) ?? APP_SECRET_PLACEHOLDER);
  if (withWebhook) await backplane.writeSecret("webhook", await webhookSecretOf(target));
}

export function occupied(slot: string | undefined): UserError {
  return new UserError(
    `The deployment already has a credential${slot ? ` for ${slot}` : ""}. Add --replace to replace it, or --scope URL to add one for another scope.`,
  );
}

/** Reads the secret afresh, as it may have changed while the user was away. Says whether it had no credential. */
export async function store({ target, request, plan }: Setup, entry: Entry): Promise<{ isFirst: boolean }> {
  const secret = await AppSecret.read(target, request);
  if (secret.at(plan.slot) !== undefined && !request.replace) throw occupied(plan.slot);
  await target.backplane.writeSecret("app", secret.with(plan.slot, entry));
  return { isFirst: !secret.hasAnyCredential };
}
