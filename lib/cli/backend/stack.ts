import { setTimeout as sleep } from "node:timers/promises";
import { CloudFormationClient, DescribeStacksCommand } from "@aws-sdk/client-cloudformation";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import * as z from "zod/mini";
import { DynamoStore } from "../../clients/aws/dynamo-store.ts";
import type { Coordinates } from "../../clients/aws/settings.ts";
import { COORDINATES_DESCRIPTION } from "../../clients/aws/settings.ts";
import { CLIENT_TIMEOUTS } from "../../clients/aws/timeouts.ts";
import { parseJson } from "../../core/util/json.ts";
import { SECOND } from "../../core/util/time.ts";
import type { Backplane } from "../../runtime/backplane.ts";
import type { SecretName } from "../../runtime/runtime.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { type AwsAccess, Backend, Unreachable } from "./backend.ts";

/** A laptop is further from AWS than a function is, and an inspection may take most of a minute. */
const FROM_AFAR = {
  requestHandler: {
    ...CLIENT_TIMEOUTS.requestHandler,
    connectionTimeout: 5 * SECOND,
    requestTimeout: 65 * SECOND,
  },
};

const coordinatesSchema = z.object({
  name: z.string(),
  table: z.string(),
  queueUrl: z.string(),
  auditFunction: z.string(),
  appSecret: z.string(),
  webhookSecret: z.optional(z.string()),
  webhookUrl: z.optional(z.string()),
  alarmTopic: z.optional(z.string()),
  supplied: z.optional(z.array(z.string())),
  rules: z.optional(z.record(z.string(), z.string())),
});

/** The profile and the region are the SDK's usual ones. */
export async function stackBackend(
  stack: string,
  name: string | undefined,
  ask: (prompt: string) => Promise<string | undefined>,
): Promise<Backend> {
  const region = await new CloudFormationClient().config.region().catch(() => {
    throw new Unreachable("No AWS region is set. Add --region, or set AWS_REGION or your profile's region.");
  });
  const mfaCodeProvider = async (device: string): Promise<string> => {
    const code = await ask(`MFA code for ${device}`);
    if (code) return code;
    throw new Unreachable(
      'Your profile needs an MFA code, and none was given. Run this on a terminal, or first: eval "$(aws configure export-credentials --format env)"',
    );
  };
  // One provider for every client, so that a code is asked for, or a credential_process run, only once.
  const credentials = defaultProvider({ mfaCodeProvider, parentClientConfig: { region } });
  const aws = { ...FROM_AFAR, region, credentials };
  const { Stacks } = await new CloudFormationClient(aws)
    .send(new DescribeStacksCommand({ StackName: stack }))
    .catch((error: unknown) => {
      if (!/does not exist/.test(messageOf(error))) throw explained(error);
      throw new Unreachable(
        `There is no stack named ${stack} in ${region}. Run cdk deploy, or choose another with --stack, --region or --profile. For rollcall dev, add --dev.`,
      );
    });
  const found = (Stacks?.[0]?.Outputs ?? []).flatMap(({ Description, OutputValue = "" }) =>
    Description === COORDINATES_DESCRIPTION ? (parseJson(OutputValue, coordinatesSchema) ?? []) : [],
  );
  const coordinates = found.length === 1 ? found[0] : found.find((each) => each.name === name);
  if (!coordinates) {
    throw new Unreachable(
      found.length === 0
        ? `The stack ${stack} (${Stacks?.[0]?.StackStatus}) has no Rollcall deployment. Wait for cdk deploy to finish, or choose another with --stack.`
        : `The stack ${stack} has several deployments: ${found.map((each) => each.name).join(", ")}. Choose one with --name.`,
    );
  }
  return new Backend(
    backplaneOf(coordinates, aws),
    { kind: "stack", stack, region, ...coordinates },
    { now: Date.now, sleep },
    aws,
  );
}

/** Each client is loaded when it is first needed, since most commands use few. */
function backplaneOf(at: Coordinates, aws: AwsAccess & { credentials(): Promise<unknown> }): Backplane {
  const store = new DynamoStore(new DynamoDBClient(aws), at.table, 60 * SECOND);
  const arns = { app: at.appSecret, webhook: at.webhookSecret };
  const saying =
    <A extends unknown[], R>(call: (...args: A) => Promise<R>) =>
    (...args: A): Promise<R> =>
      // Renewing credentials can take a person, and must not count toward the call's deadline.
      aws
        .credentials()
        .then(() => call(...args))
        .catch((error: unknown) => Promise.reject(explained(error)));
  return {
    get: saying(store.get.bind(store)),
    query: saying(store.query.bind(store)),
    put: saying(store.put.bind(store)),
    delete: saying(store.delete.bind(store)),
    wake: saying(async (pool: string) =>
      new (await import("../../clients/aws/queue.ts")).SqsQueue(at.queueUrl, aws).send({ pool }),
    ),
    invoke: saying((event: object) => invoke(aws, at.auditFunction, event)),
    readSecret: saying(async (name: SecretName) =>
      new (await import("../../clients/aws/secrets.ts")).SecretsManagerSecrets(arns, aws).read(name),
    ),
    writeSecret: saying(async (name: SecretName, SecretString: string) => {
      const { PutSecretValueCommand, SecretsManagerClient } = await import("@aws-sdk/client-secrets-manager");
      await new SecretsManagerClient(aws).send(
        new PutSecretValueCommand({ SecretId: arns[name], SecretString }),
      );
    }),
    who: saying(async () => {
      const { GetCallerIdentityCommand, STSClient } = await import("@aws-sdk/client-sts");
      return (await new STSClient(aws).send(new GetCallerIdentityCommand())).Arn ?? "someone";
    }),
  };
}

async function invoke(aws: AwsAccess, FunctionName: string, event: object): Promise<unknown> {
  const { InvokeCommand, LambdaClient } = await import("@aws-sdk/client-lambda");
  const command = new InvokeCommand({ FunctionName, Payload: JSON.stringify(event) });
  const { Payload, FunctionError } = await new LambdaClient(aws).send(command);
  const text = Payload?.transformToString() || "null";
  if (!FunctionError) return JSON.parse(text);
  const said = parseJson(text, z.object({ errorMessage: z.string() }))?.errorMessage ?? FunctionError;
  throw new Unreachable(`The function ${FunctionName} failed: ${said}. Its log has more.`);
}

/** An error from AWS, with what to do about it. */
export function explained(error: unknown): Unreachable {
  if (error instanceof Unreachable) return error;
  const kind = error instanceof Error ? error.name : "";
  const message = messageOf(error).replace(/\.$/, "") || kind;
  if (/Credentials|Token|UnrecognizedClient|Signature/.test(kind))
    return new Unreachable(
      `Your AWS credentials are missing or no longer valid (${message}). Sign in, or choose a profile with --profile.`,
    );
  if (/AccessDenied|Unauthorized|AuthorizationError/.test(kind))
    return new Unreachable(
      `${message}. Attach the stack's viewer policy to your role, its on-call policy to make changes, or its operator policy for setup.`,
    );
  return new Unreachable(
    `AWS did not answer as expected: ${message}. Check your network and region, and try again.`,
  );
}
