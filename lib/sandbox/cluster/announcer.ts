import type { Millis } from "../../core/util/time.ts";
import type { Ec2Event } from "./ground-truth.ts";
import { timestamp } from "./objects.ts";
import type { ClusterState, NodeRecord } from "./state.ts";

export const REGION = "us-east-1";
const ACCOUNT = "123456789012";
const OWNER = `${REGION}:${ACCOUNT}`;
const GROUP = "runners";
const TERMINATE = { "instance-action": "terminate" };

type Content = Pick<Ec2Event, "source" | "detail-type" | "resources" | "detail">;

/** What AWS says about instances on the event bus. */
export class Announcer {
  constructor(private readonly state: ClusterState) {}

  spotWarning(node: NodeRecord, issuedAt: Millis): void {
    const content = ec2(node, "EC2 Spot Instance Interruption Warning", node.zone, TERMINATE);
    this.emit(content, issuedAt);
  }

  rebalanceHint(node: NodeRecord): void {
    this.emit(ec2(node, "EC2 Instance Rebalance Recommendation", node.zone, {}));
  }

  reservationWarning(node: NodeRecord): void {
    this.emit(ec2(node, "EC2 Capacity Reservation Instance Interruption Warning", OWNER, TERMINATE));
  }

  stateChanges(node: NodeRecord, ...states: string[]): void {
    for (const state of states)
      this.emit(ec2(node, "EC2 Instance State-change Notification", OWNER, { state }));
  }

  maintenance({ instanceId }: NodeRecord, startsAt: Millis): void {
    this.emit({
      source: "aws.health",
      "detail-type": "AWS Health Event",
      resources: [instanceId],
      detail: {
        service: "EC2",
        eventTypeCategory: "scheduledChange",
        eventTypeCode: "AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED",
        startTime: new Date(startsAt).toUTCString(),
        affectedEntities: [{ entityValue: instanceId }],
      },
    });
  }

  scaleIn({ instanceId }: NodeRecord): void {
    this.emit({
      source: "aws.autoscaling",
      "detail-type": "EC2 Instance-terminate Lifecycle Action",
      resources: [
        `arn:aws:autoscaling:${OWNER}:autoScalingGroup:${this.state.uuid()}:autoScalingGroupName/${GROUP}`,
      ],
      detail: {
        EC2InstanceId: instanceId,
        AutoScalingGroupName: GROUP,
        LifecycleHookName: "drain",
        LifecycleActionToken: this.state.uuid(),
        LifecycleTransition: "autoscaling:EC2_INSTANCE_TERMINATING",
      },
    });
  }

  private emit(content: Content, time = this.state.now()): void {
    const { state } = this;
    state.options.emit({
      version: "0",
      id: state.uuid(),
      account: ACCOUNT,
      time: timestamp(time),
      region: REGION,
      ...content,
    });
  }
}

/** `place` is the middle of the ARN: spot events have a zone there, and no account. */
function ec2({ instanceId }: NodeRecord, type: string, place: string, detail: object): Content {
  return {
    source: "aws.ec2",
    "detail-type": type,
    resources: [`arn:aws:ec2:${place}:instance/${instanceId}`],
    detail: { "instance-id": instanceId, ...detail },
  };
}
