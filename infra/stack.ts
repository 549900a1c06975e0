import { CfnOutput, Stack } from "aws-cdk-lib";
import type { Construct } from "constructs";
import type { Config } from "../lib/config/schema.ts";
import { Rollcall } from "./rollcall.ts";

/** Rollcall by itself, named by its configuration. It deploys to the account and region of the AWS profile. */
export class RollcallStack extends Stack {
  constructor(scope: Construct, config: Config) {
    super(scope, config.name, { description: "Rollcall: GitHub Actions runners on EKS" });
    const rollcall = new Rollcall(this, "Rollcall", config);
    const { webhookUrl, functions, storage, dashboard } = rollcall;
    const reachesElsewhere = Object.values(config.clusters).some(({ region, roleArn }) => region || roleArn);
    const outputs = {
      WebhookUrl: webhookUrl,
      WebhookFunctionArn: functions.webhook?.lambda.functionArn,
      WebhookSecretArn: storage.webhookSecret?.secretArn,
      AppSecretArn: storage.appSecret.secretArn,
      TableName: storage.table.tableName,
      QueueUrl: storage.queue.queueUrl,
      DeadLetterQueueUrl: storage.deadLetters.queueUrl,
      DashboardName: dashboard.dashboardName,
      AlarmTopicArn: rollcall.alarmTopic.topicArn,
      ViewerPolicyArn: rollcall.viewerPolicy.managedPolicyArn,
      OnCallPolicyArn: rollcall.onCallPolicy.managedPolicyArn,
      OperatorPolicyArn: rollcall.operatorPolicy.managedPolicyArn,
      ...(reachesElsewhere && {
        ClusterCallerRoleArns: rollcall.clusterCallers.map(({ roleArn }) => roleArn).join(" "),
        KubernetesGroup: rollcall.kubernetesGroup,
        EventBusArn: this.formatArn({ service: "events", resource: "event-bus", resourceName: "default" }),
      }),
    };
    for (const [id, value] of Object.entries(outputs)) if (value) new CfnOutput(this, id, { value });
  }
}
