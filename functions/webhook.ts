import { SecretsManagerSecrets } from "../lib/aws/secrets.ts";
import { createWebhookHandler } from "../lib/handlers/webhook.ts";
import { baseRuntime, readDeployment, variable } from "./wiring/base.ts";

export const handler = createWebhookHandler({
  ...baseRuntime("webhook"),
  deployment: readDeployment(),
  secrets: new SecretsManagerSecrets({ webhook: variable("ROLLCALL_WEBHOOK_SECRET_ARN") }),
});
