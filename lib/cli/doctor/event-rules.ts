import {
  DescribeRuleCommand,
  type EventBridgeClient,
  ListTargetsByRuleCommand,
} from "@aws-sdk/client-eventbridge";
import type { Coordinates } from "../../clients/aws/settings.ts";
import { SCHEDULE_RULE } from "../../clients/aws/settings.ts";
import { type Finding, failed, ok, type Verdict } from "../../diagnostics/doctor/finding.ts";
import { explained } from "../backend/stack.ts";

/** Whether each of the stack's rules is there, is enabled, and has somewhere to send its events. */
export function checkEventRules(
  client: EventBridgeClient,
  rules: NonNullable<Coordinates["rules"]>,
  region: string,
): Promise<Finding[]> {
  return Promise.all(
    Object.entries(rules).map(async ([subject, name]): Promise<Finding> => {
      const loss =
        subject === SCHEDULE_RULE
          ? "no audit runs and no listener starts"
          : "runners are not replaced on this notice";
      return { check: "event-rules", subject, ...(await checkRule(client, name, region, loss)) };
    }),
  );
}

async function checkRule(
  client: EventBridgeClient,
  name: string,
  region: string,
  loss: string,
): Promise<Verdict> {
  const restore = "npx cdk drift shows what was changed by hand. Put it back as the stack's template has it.";
  try {
    const { State } = await client.send(new DescribeRuleCommand({ Name: name }));
    if (State === "DISABLED")
      return failed(
        `The rule is disabled, so ${loss}.`,
        `aws events enable-rule --name ${name} --region ${region}`,
      );
    const { Targets = [] } = await client.send(new ListTargetsByRuleCommand({ Rule: name }));
    return Targets.length > 0
      ? ok("The rule is enabled, and has a target.")
      : failed(`The rule ${name} has no target, so ${loss}.`, restore);
  } catch (error) {
    return error instanceof Error && error.name === "ResourceNotFoundException"
      ? failed(`The rule ${name} is gone, so ${loss}.`, restore)
      : failed(`The rule ${name} cannot be read.`, explained(error).message);
  }
}
