import { Duration } from "aws-cdk-lib";
import { type EventPattern, Rule, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction } from "aws-cdk-lib/aws-events-targets";
import { type FunctionUrl, FunctionUrlAuthType, type IFunction } from "aws-cdk-lib/aws-lambda";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import type { Construct } from "constructs";
import { REBALANCE_HINT, SPOT_WARNING, STATE_CHANGE, STOPPED_STATES } from "../lib/aws/instance-events.ts";

const NOTICES: Record<string, EventPattern> = {
  SpotWarning: { detailType: [SPOT_WARNING] },
  RebalanceHint: { detailType: [REBALANCE_HINT] },
  StateChange: {
    detailType: [STATE_CHANGE],
    detail: { state: STOPPED_STATES },
  },
};

/** GitHub cannot sign AWS requests. The function checks the webhook's own signature instead. */
export function openToGitHub(webhook: IFunction): FunctionUrl {
  return webhook.addFunctionUrl({ authType: FunctionUrlAuthType.NONE });
}

export function sendNotices(scope: Construct, interruption: IFunction): void {
  for (const [id, pattern] of Object.entries(NOTICES)) {
    new Rule(scope, id, {
      eventPattern: { source: ["aws.ec2"], ...pattern },
      targets: [new LambdaFunction(interruption)],
    });
  }
}

export function runEachMinute(scope: Construct, audit: IFunction): void {
  const minute = Duration.minutes(1);
  new Rule(scope, "EachMinute", {
    schedule: Schedule.rate(minute),
    targets: [new LambdaFunction(audit, { maxEventAge: minute })],
  });
}

export function deliverWakes(queue: IQueue, reconciler: IFunction): void {
  reconciler.addEventSourceMapping("Wakes", {
    eventSourceArn: queue.queueArn,
    batchSize: 10,
    // With any window at all, Lambda may hold a wake on a quiet queue for 20 s.
    maxBatchingWindow: Duration.seconds(0),
    reportBatchItemFailures: true,
  });
}
