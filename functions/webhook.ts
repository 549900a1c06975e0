import { SecretsManagerSecrets } from "../lib/aws/secrets.ts";
import { behindGateway } from "../lib/handlers/gateway.ts";
import { createWebhookHandler } from "../lib/handlers/webhook.ts";
import { baseRuntime, readDeployment, variable } from "./wiring/base.ts";

export const handler = behindGateway(
  createWebhookHandler({
    ...baseRuntime("webhook"),
    deployment: readDeployment(),
    secrets: new SecretsManagerSecrets({ webhook: variable("ROLLCALL_WEBHOOK_SECRET_ARN") }),
  }),
);
