import * as z from "zod";
import { durationBetween } from "./duration.ts";
import { isToken, textOrToken } from "./tokens.ts";
import { numeric, section } from "./values.ts";

/** All that CloudWatch Logs offers. */
const RETENTION_DAYS = [
  1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653,
];

const SOURCES = {
  "api-gateway": {
    form: /^arn:aws[\w-]*:execute-api:[\w-]+:\d{12}:\w+\/\S+$/,
    example: "arn:aws:execute-api:REGION:ACCOUNT:API_ID/*",
  },
  "load-balancer": {
    form: /^arn:aws[\w-]*:elasticloadbalancing:[\w-]+:\d{12}:targetgroup\/[\w-]+\/\S+$/,
    example: "arn:aws:elasticloadbalancing:REGION:ACCOUNT:targetgroup/NAME/ID",
  },
};

const webhook = z
  .strictObject({
    via: z
      .enum(["function-url", "api-gateway", "load-balancer"])
      .default("function-url")
      .describe("`function-url`, or your own `api-gateway` or `load-balancer`."),
    sourceArn: z
      .string()
      .optional()
      .describe("The API's `execute-api` ARN or the target group's ARN, which may then invoke the function."),
  })
  .superRefine(({ via, sourceArn }, context) => {
    if (sourceArn === undefined) return;
    const refuse = (message: string): void =>
      context.addIssue({ code: "custom", path: ["sourceArn"], message });
    if (via === "function-url")
      refuse("would leave the public function URL open. Set via to api-gateway or load-balancer.");
    else if (!isToken(sourceArn) && !SOURCES[via].form.test(sourceArn))
      refuse(`must be like ${SOURCES[via].example}, since via is ${via}.`);
  });

const vpc = z.strictObject({
  subnetIds: z
    .array(textOrToken(/^subnet-[0-9a-f]+$/, "must be a subnet's id, such as subnet-0a1b2c3d."))
    .min(1)
    .max(16)
    .describe("Private subnets of one VPC."),
  securityGroupIds: z
    .array(textOrToken(/^sg-[0-9a-f]+$/, "must be a security group's id, such as sg-0a1b2c3d."))
    .min(1)
    .max(5)
    .describe("Security groups of that VPC."),
});

const secretArn = textOrToken(
  /^arn:aws[\w-]*:secretsmanager:[\w-]+:\d{12}:secret:[\w/+=.@-]+-[A-Za-z0-9]{6}$/,
  "must be a secret's whole ARN, which ends in a hyphen and six characters.",
);

const tags = z.record(z.string(), z.string().max(256)).superRefine((given, context) => {
  for (const key of Object.keys(given)) {
    if (/^(?!aws:)[\p{L}\p{N} _.:/=+@-]{1,128}$/iu.test(key)) continue;
    const message = "must be up to 128 letters, digits, spaces and _.:/=+@-, and not start with aws:.";
    context.addIssue({ code: "custom", path: [key], message });
  }
});

export const alarmEmail = textOrToken(/^[^\s@]+@[^\s@]+\.[^\s@]+$/, "must be one email address.");

export const UNHEARD_ALARMS =
  "Alarms will reach nobody. Set aws.alarms.email, or aws.alarms.topicArn to a topic of yours.";

const alarms = z.strictObject({
  topicArn: textOrToken(
    /^arn:aws[\w-]*:sns:[\w-]+:\d{12}:[\w-]{1,256}$/,
    "must be a standard SNS topic's ARN.",
  )
    .optional()
    .describe("An existing SNS topic in the stack's region. A new one if unset."),
  email: alarmEmail.optional().describe("An address to subscribe to the topic. AWS asks it to confirm."),
  jobWait: durationBetween("1m", "24h")
    .default("15m")
    .describe("How long a job may be queued before `job-waiting` fires."),
  runbookUrl: textOrToken(
    /^https?:\/\/[\w.~:/?&=%+@,-]{1,300}$/,
    "must be a page's URL of up to 300 characters, with no # part, spaces or brackets.",
  )
    .optional()
    .describe("Where your copy of the [runbook](runbook.md) is. Each alarm links to its entry there."),
});

const fields = z.strictObject({
  webhook: section(webhook)
    .prefault({})
    .describe("[How GitHub reaches](network.md#your-own-gateway-or-load-balancer) the webhook function."),
  vpc: section(vpc)
    .optional()
    .describe("Puts the functions that call clusters [in a VPC](network.md#functions-in-a-vpc)."),
  alarms: section(alarms)
    .prefault({})
    .describe("Where [alarms](monitoring.md#alarms) go, and what they say."),
  kmsKeyArn: textOrToken(
    /^arn:aws[\w-]*:kms:[\w-]+:\d{12}:key\/[\w-]+$/,
    "must be a KMS key's ARN, not its id or an alias.",
  )
    .optional()
    .describe("[Your key](security.md#your-kms-key) for the table, queues, secrets, logs and variables."),
  tableName: textOrToken(/^[\w.-]{3,255}$/, "must be a DynamoDB table's name, not its ARN.")
    .optional()
    .describe("An [existing table](deploying.md#an-existing-table-and-secrets). A new one if unset."),
  appSecretArn: secretArn
    .optional()
    .describe("An existing secret with GitHub's credentials. A new one if unset."),
  webhookSecretArn: secretArn.optional().describe("An existing secret for the webhook. A new one if unset."),
  permissionsBoundaryArn: textOrToken(
    /^arn:aws[\w-]*:iam::(\d{12}|aws):policy\/[\w+=,.@/-]+$/,
    "must be an IAM policy's ARN.",
  )
    .optional()
    .describe("The permissions boundary of every role."),
  tags: tags.default({}).describe("Tags for every resource that takes them."),
  logRetentionDays: numeric(
    z
      .number()
      .refine(
        (days) => RETENTION_DAYS.includes(days) || isToken(days),
        `must be one that CloudWatch offers: ${RETENTION_DAYS.join(", ")}.`,
      ),
  )
    .default(30)
    .describe("How long the functions' logs are kept."),
});

/** What the stack is built with. None of it reaches the planner. */
export const aws = section(
  fields.refine(({ appSecretArn, webhookSecretArn }) => !appSecretArn || appSecretArn !== webhookSecretArn, {
    path: ["webhookSecretArn"],
    error: "is also appSecretArn, so the webhook function could read GitHub's credentials. Use two secrets.",
  }),
);

export type AwsConfig = z.output<typeof aws>;
