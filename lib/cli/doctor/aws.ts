import { EventBridgeClient } from "@aws-sdk/client-eventbridge";
import { GetAccountSettingsCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { GetTopicAttributesCommand, SNSClient } from "@aws-sdk/client-sns";
import { count } from "../../core/util/text.ts";
import {
  type Check,
  type Finding,
  ok,
  skipped,
  type Verdict,
  warning,
} from "../../diagnostics/doctor/finding.ts";
import type { AwsAccess, Backend } from "../backend/backend.ts";
import { explained } from "../backend/stack.ts";
import { checkEventRules } from "./event-rules.ts";

/** The reconcilers, the audit and the listener take up to eight. The rest is for a burst of webhooks or notices. */
const LEAST_CONCURRENCY = 50;

/** The checks that ask AWS with the caller's own rights. */
export async function checkAws({ place, aws = {} }: Backend): Promise<Finding[]> {
  if (place.kind === "dev")
    return [{ check: "event-rules", subject: "dev", ...skipped("rollcall dev has no EventBridge rules.") }];
  const { stack, region, rules, alarmTopic } = place;
  const tooOld = (check: Check, what: string): Finding[] => [
    {
      check,
      subject: stack,
      ...skipped(`The stack does not name its ${what}. Deploy it with this release.`),
    },
  ];
  const findings = await Promise.all([
    rules ? checkEventRules(new EventBridgeClient(aws), rules, region) : tooOld("event-rules", "rules"),
    advisory("concurrency", region, checkConcurrency(aws, region)),
    alarmTopic ? advisory("alarms", stack, checkTopic(aws, alarmTopic)) : tooOld("alarms", "alarm topic"),
  ]);
  return findings.flat();
}

/** Runners start whatever these find, so one that cannot be made only warns. */
async function advisory(check: Check, subject: string, checking: Promise<Verdict>): Promise<Finding[]> {
  const verdict = await checking.catch((error) => warning("It cannot be checked.", explained(error).message));
  return [{ check, subject, ...verdict }];
}

async function checkConcurrency(aws: AwsAccess, region: string): Promise<Verdict> {
  const { AccountLimit } = await new LambdaClient(aws).send(new GetAccountSettingsCommand());
  const free = AccountLimit?.UnreservedConcurrentExecutions;
  if (free === undefined) return skipped("Lambda does not say what the account's quota is.");
  const room = `Lambda runs up to ${free} invocations at once, for all of the account's functions that reserve none.`;
  if (free >= LEAST_CONCURRENCY) return ok(room);
  return warning(
    `${room} A burst can get webhooks refused, which delays their jobs. Have at least ${LEAST_CONCURRENCY}.`,
    `Ask for more in the Service Quotas console, under AWS Lambda in ${region}: Concurrent executions.`,
  );
}

/** By its counts, since a list of subscribers would show a viewer their URLs, which can hold keys. */
async function checkTopic(aws: AwsAccess, TopicArn: string): Promise<Verdict> {
  const { Attributes = {} } = await new SNSClient(aws).send(new GetTopicAttributesCommand({ TopicArn }));
  const confirmed = Number(Attributes.SubscriptionsConfirmed);
  if (confirmed > 0) return ok(`Their topic has ${count(confirmed, "subscriber")}.`);
  return Number(Attributes.SubscriptionsPending) > 0
    ? warning(
        "Alarms reach nobody, since no subscription is confirmed yet.",
        "Follow the link in the email from AWS Notifications.",
      )
    : warning("Alarms reach nobody.", `Set aws.alarms.email and deploy, or subscribe to ${TopicArn}.`);
}
