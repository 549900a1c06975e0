import { EventBridgeClient } from "@aws-sdk/client-eventbridge";
import { GetAccountSettingsCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { type Check, type Finding, ok, skipped, type Verdict, warning } from "../inspect/doctor/finding.ts";
import { checkEventRules } from "./event-rules.ts";
import { explained } from "./stack-target.ts";
import type { AwsAccess, Target } from "./target.ts";

/** The reconcilers, the audit and the listener take up to eight. The rest is for a burst of webhooks or notices. */
const LEAST_CONCURRENCY = 50;

/** The checks that ask AWS with the caller's own rights. */
export async function checkAws({ place, aws = {} }: Target): Promise<Finding[]> {
  if (place.kind === "dev")
    return [{ check: "event-rules", subject: "dev", ...skipped("rollcall dev has no EventBridge rules.") }];
  const { stack, region, rules } = place;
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
