import { randomBytes } from "node:crypto";
import { APP_SECRET_PLACEHOLDER } from "../../clients/aws/settings.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { Backend } from "../backend/backend.ts";
import { AppSecret, type Entry } from "./app-secret.ts";
import type { Setup } from "./context.ts";

/** The one that all of a deployment's webhooks share. An imported secret may still be empty. */
export async function webhookSecretOf({ backplane }: Backend): Promise<string> {
  const stored = await backplane.readSecret("webhook");
  if (stored) return stored;
  const made = randomBytes(32).toString("hex");
  await backplane.writeSecret("webhook", made);
  return made;
}

/** Writes back what is there, since only a write shows that one is allowed. */
export async function proveWritable(backend: Backend, withWebhook: boolean): Promise<void> {
  const { backplane } = backend;
  await backplane.writeSecret("app", (await backplane.readSecret("app")) ?? APP_SECRET_PLACEHOLDER);
  if (withWebhook) await backplane.writeSecret("webhook", await webhookSecretOf(backend));
}

export function occupied(scopeKey: string | undefined): UserError {
  return new UserError(
    `The deployment already has a credential${scopeKey ? ` for ${scopeKey}` : ""}. Add --replace to replace it, or --scope URL to add one for another scope.`,
  );
}

/** Reads the secret afresh, as it may have changed while the user was away. Says whether it had no credential. */
export async function store({ backend, request, plan }: Setup, entry: Entry): Promise<{ isFirst: boolean }> {
  const secret = await AppSecret.read(backend, request);
  if (secret.at(plan.scopeKey) !== undefined && !request.replace) throw occupied(plan.scopeKey);
  await backend.backplane.writeSecret("app", secret.with(plan.scopeKey, entry));
  return { isFirst: !secret.hasAnyCredential };
}
