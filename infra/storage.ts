import { Duration, RemovalPolicy, SecretValue, Validations } from "aws-cdk-lib";
import * as dynamodb from "aws-cdk-lib/aws-dynamodb";
import { Secret } from "aws-cdk-lib/aws-secretsmanager";
import * as sqs from "aws-cdk-lib/aws-sqs";
import type { Construct } from "constructs";
import { APP_SECRET_PLACEHOLDER } from "../lib/aws/settings.ts";

export const RECONCILER_TIMEOUT = Duration.seconds(120);

export interface Storage {
  table: dynamodb.Table;
  queue: sqs.Queue;
  deadLetters: sqs.Queue;
  webhookSecret: Secret;
  appSecret: Secret;
}

export function createStorage(scope: Construct): Storage {
  const table = new dynamodb.Table(scope, "Ledger", {
    partitionKey: { name: "pk", type: dynamodb.AttributeType.STRING },
    sortKey: { name: "sk", type: dynamodb.AttributeType.STRING },
    timeToLiveAttribute: "ttl",
    billingMode: dynamodb.BillingMode.PAY_PER_REQUEST,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    removalPolicy: RemovalPolicy.RETAIN,
  });

  const encrypted = { enforceSSL: true, encryption: sqs.QueueEncryption.SQS_MANAGED };
  const deadLetters = new sqs.Queue(scope, "DeadLetters", {
    ...encrypted,
    retentionPeriod: Duration.days(14),
  });
  const queue = new sqs.Queue(scope, "Wakes", {
    ...encrypted,
    // Lambda's advice: six timeouts leave it room to retry a throttled batch.
    visibilityTimeout: Duration.seconds(6 * RECONCILER_TIMEOUT.toSeconds()),
    retentionPeriod: Duration.days(1),
    deadLetterQueue: { queue: deadLetters, maxReceiveCount: 5 },
  });

  // Leave the two initial values as they are: a change to either makes CloudFormation overwrite the secret.
  const webhookSecret = new Secret(scope, "WebhookSecret", {
    description: "The secret that GitHub signs Rollcall's webhooks with",
    generateSecretString: { passwordLength: 48, excludePunctuation: true },
    removalPolicy: RemovalPolicy.RETAIN,
  });
  const appSecret = new Secret(scope, "AppSecret", {
    description: "Rollcall's GitHub App, as JSON: appId, privateKey and optionally installationId",
    secretStringValue: SecretValue.unsafePlainText(APP_SECRET_PLACEHOLDER),
    removalPolicy: RemovalPolicy.RETAIN,
  });
  for (const secret of [webhookSecret, appSecret]) {
    Validations.of(secret).acknowledge({
      id: "AwsSolutions-SMG4",
      reason: "GitHub holds the other half of this secret, so Secrets Manager cannot rotate it by itself.",
    });
  }

  return { table, queue, deadLetters, webhookSecret, appSecret };
}
