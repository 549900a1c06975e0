import type { Dashboard } from "aws-cdk-lib/aws-cloudwatch";
import { CfnAccessEntry } from "aws-cdk-lib/aws-eks";
import { Construct } from "constructs";
import { parseConfig } from "../lib/config/load.ts";
import type { ConfigInput } from "../lib/config/schema.ts";
import { kubernetesGroup } from "../lib/kubernetes/manifests.ts";
import { createDashboard } from "./dashboard.ts";
import { createFunctions, type Functions } from "./functions.ts";
import { createStorage, type Storage } from "./storage.ts";
import { deliverWakes, openToGitHub, runEachMinute, sendNotices } from "./triggers.ts";

/** The whole control plane, for an existing EKS cluster in the stack's account and region. */
export class Rollcall extends Construct {
  readonly storage: Storage;
  readonly functions: Functions;
  readonly dashboard: Dashboard;
  /** Where the GitHub App sends its webhooks. Absent when every pool uses a scale set. */
  readonly webhookUrl?: string;

  /** `props` is what rollcall.yaml holds. A mistake in it throws `ConfigError`. */
  constructor(scope: Construct, id: string, props: ConfigInput) {
    super(scope, id);
    const config = parseConfig(props);
    this.storage = createStorage(this);
    this.functions = createFunctions(this, config, this.storage);
    const { webhook, interruption, audit, listener, reconciler } = this.functions;
    const scheduled = listener ? [audit, listener] : [audit];

    this.webhookUrl = webhook && openToGitHub(webhook.lambda).url;
    sendNotices(this, interruption.lambda);
    runEachMinute(
      this,
      scheduled.map(({ lambda }) => lambda),
    );
    deliverWakes(this.storage.queue, reconciler.lambda);

    for (const caller of [...scheduled, reconciler]) {
      new CfnAccessEntry(caller, "ClusterAccess", {
        clusterName: config.cluster,
        principalArn: caller.role.roleArn,
        kubernetesGroups: [kubernetesGroup(config.name)],
      });
    }

    this.dashboard = createDashboard(this, config.name, this.functions, this.storage);
  }
}
