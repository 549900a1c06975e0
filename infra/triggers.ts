import { Annotations, Duration, Stack } from "aws-cdk-lib";
import { type EventPattern, Rule, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import { ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { type FunctionUrl, FunctionUrlAuthType, type IFunction } from "aws-cdk-lib/aws-lambda";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import type { Construct } from "constructs";
import { RECONCILER_CONCURRENCY } from "../lib/clients/aws/concurrency.ts";
import { SCHEDULE_RULE } from "../lib/clients/aws/settings.ts";
import type { AwsConfig } from "../lib/config/aws.ts";
import {
  HEALTH_EVENT,
  LIFECYCLE_TERMINATION,
  REBALANCE_HINT,
  RESERVATION_WARNING,
  SPOT_WARNING,
  STATE_CHANGE,
  STOPPED_STATES,
} from "../lib/controllers/interruption/instance-events.ts";
import { AUDIT_INTERVAL } from "../lib/core/model/timings.ts";
import { MINUTE } from "../lib/core/util/time.ts";
import { regionAtSynth, WITHOUT_FUNCTION_URLS } from "./regions.ts";

/** None names an account or region, so forwarded events match too. */
const NOTICES: Record<string, EventPattern> = {
  SpotWarning: { source: ["aws.ec2"], detailType: [SPOT_WARNING] },
  RebalanceHint: { source: ["aws.ec2"], detailType: [REBALANCE_HINT] },
  StateChange: { source: ["aws.ec2"], detailType: [STATE_CHANGE], detail: { state: STOPPED_STATES } },
  ReservationWarning: { source: ["aws.ec2"], detailType: [RESERVATION_WARNING] },
  Maintenance: {
    source: ["aws.health"],
    detailType: [HEALTH_EVENT],
    detail: { service: ["EC2"], eventTypeCategory: ["scheduledChange"] },
  },
  ScaleIn: { source: ["aws.autoscaling"], detailType: [LIFECYCLE_TERMINATION] },
};

const INVOKERS = {
  "api-gateway": "apigateway.amazonaws.com",
  "load-balancer": "elasticloadbalancing.amazonaws.com",
};

/** GitHub cannot sign AWS requests. The function checks the webhook's own signature instead. */
export function openToGitHub(
  webhook: IFunction,
  { via, sourceArn }: AwsConfig["webhook"],
): FunctionUrl | undefined {
  if (via === "function-url") return addUrl(webhook);
  if (sourceArn)
    webhook.addPermission("Gateway", { principal: new ServicePrincipal(INVOKERS[via]), sourceArn });
  return undefined;
}

function addUrl(webhook: IFunction): FunctionUrl {
  const region = regionAtSynth(Stack.of(webhook));
  // Not an error, since AWS may have added them there by now.
  if (WITHOUT_FUNCTION_URLS.includes(region)) {
    Annotations.of(webhook).addWarningV2(
      "rollcall:no-function-urls",
      `As of this release, ${region} has no Lambda function URLs, so the deploy would fail. Give every pool source: scale-set, which needs no URL, or set aws.webhook.via to api-gateway or load-balancer and bring your own.`,
    );
  }
  return webhook.addFunctionUrl({ authType: FunctionUrlAuthType.NONE });
}

export function sendNotices(scope: Construct, interruption: IFunction): void {
  for (const [id, eventPattern] of Object.entries(NOTICES)) {
    new Rule(scope, id, { eventPattern, targets: [new LambdaFunction(interruption)] });
  }
}

export function runEachMinute(scope: Construct, functions: IFunction[]): void {
  const interval = Duration.minutes(AUDIT_INTERVAL / MINUTE);
  new Rule(scope, SCHEDULE_RULE, {
    schedule: Schedule.rate(interval),
    targets: functions.map((each) => new LambdaFunction(each, { maxEventAge: interval })),
  });
}

export function deliverWakes(queue: IQueue, reconciler: IFunction): void {
  reconciler.addEventSourceMapping("Wakes", {
    eventSourceArn: queue.queueArn,
    batchSize: 10,
    maxConcurrency: RECONCILER_CONCURRENCY,
    // With any window at all, Lambda may hold a wake on a quiet queue for 20 s.
    maxBatchingWindow: Duration.seconds(0),
    reportBatchItemFailures: true,
  });
}
