import { Stack } from "aws-cdk-lib";
import type { IRule } from "aws-cdk-lib/aws-events";
import { ManagedPolicy, type PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { poolPartition } from "../lib/ledger/slots.ts";
import { allow, useKeyThrough } from "./rights.ts";
import type { Storage } from "./storage.ts";

export interface Policies {
  viewer: ManagedPolicy;
  operator: ManagedPolicy;
}

/** What people need to run the commands. The stack attaches them to nobody. */
export function createPolicies(
  scope: Construct,
  { table, queue, appSecret, webhookSecret, key }: Storage,
  audit: IFunction,
  rules: IRule[],
): Policies {
  const stack = Stack.of(scope);
  const keyThrough = (service: string, ...actions: string[]): PolicyStatement[] =>
    key ? [useKeyThrough(stack, key, service, actions)] : [];

  const viewing = (): PolicyStatement[] => [
    allow("cloudformation", ["DescribeStacks"], stack.stackId),
    allow("dynamodb", ["GetItem", "Query"], table.tableArn),
    allow("lambda", ["InvokeFunction"], audit.functionArn),
    allow("events", ["DescribeRule", "ListTargetsByRule"], ...rules.map(({ ruleArn }) => ruleArn)),
    ...keyThrough("dynamodb", "Decrypt"),
  ];

  const giveOrders = allow("dynamodb", ["PutItem"], table.tableArn);
  giveOrders.addCondition("ForAllValues:StringLike", { "dynamodb:LeadingKeys": [poolPartition("*")] });
  const secrets = [appSecret, webhookSecret].flatMap((secret) => secret?.secretArn ?? []);

  return {
    viewer: new ManagedPolicy(scope, "ViewerPolicy", {
      description: "Allows rollcall status, why, report and doctor",
      statements: viewing(),
    }),
    operator: new ManagedPolicy(scope, "OperatorPolicy", {
      description: "Allows every rollcall command, including setup, reset, override and uninstall",
      statements: [
        ...viewing(),
        giveOrders,
        allow("sqs", ["SendMessage"], queue.queueArn),
        allow("secretsmanager", ["GetSecretValue", "PutSecretValue"], ...secrets),
        ...keyThrough("sqs", "Decrypt", "GenerateDataKey"),
        ...keyThrough("secretsmanager", "Decrypt", "GenerateDataKey"),
      ],
    }),
  };
}
