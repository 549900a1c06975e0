import { SecretsManagerSecrets } from "../lib/clients/aws/secrets.ts";
import { behindGateway } from "../lib/controllers/webhook/gateway.ts";
import { createWebhookHandler } from "../lib/controllers/webhook/handler.ts";
import { baseRuntime, readDeployment, variable } from "./wiring/base.ts";

export const handler = behindGateway(
  createWebhookHandler({
    ...baseRuntime("webhook"),
    deployment: readDeployment(),
    secrets: new SecretsManagerSecrets({ webhook: variable("ROLLCALL_WEBHOOK_SECRET_ARN") }),
  }),
);
