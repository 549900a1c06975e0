import {
  GetSecretValueCommand,
  ResourceNotFoundException,
  SecretsManagerClient,
  type SecretsManagerClientConfig,
} from "@aws-sdk/client-secrets-manager";
import type { SecretName, Secrets } from "../../runtime/runtime.ts";
import { APP_SECRET_PLACEHOLDER } from "./settings.ts";
import { CLIENT_TIMEOUTS, withinDeadline } from "./timeouts.ts";

export class SecretsManagerSecrets implements Secrets {
  private readonly client: SecretsManagerClient;

  /** `arns` has only the secrets that this function may read. */
  constructor(
    private readonly arns: Partial<Record<SecretName, string>>,
    config: SecretsManagerClientConfig = {},
  ) {
    this.client = new SecretsManagerClient({ ...CLIENT_TIMEOUTS, ...config });
  }

  async read(name: SecretName): Promise<string | undefined> {
    const arn = this.arns[name];
    if (!arn) throw new Error(`This function has no access to the ${name} secret`);
    const command = new GetSecretValueCommand({ SecretId: arn });
    try {
      const { SecretString } = await withinDeadline("Secrets Manager GetSecretValue", (options) =>
        this.client.send(command, options),
      );
      return SecretString && SecretString !== APP_SECRET_PLACEHOLDER ? SecretString : undefined;
    } catch (error) {
      if (error instanceof ResourceNotFoundException) return undefined;
      throw error;
    }
  }
}
