import { EventBridgeClient } from "@aws-sdk/client-eventbridge";
import { diagnose } from "../../lib/operate/doctor.ts";
import { Target } from "../../lib/operate/target.ts";
import { operate } from "./operator.ts";
import { Story } from "./story.ts";

/** The real client, answered in process from these rules. */
function eventBridge(rules) {
  const handle = async ({ headers, body }) => {
    const { Name, Rule } = JSON.parse(typeof body === "string" ? body : new TextDecoder().decode(body));
    const rule = rules[Name ?? Rule];
    const found = headers["x-amz-target"].endsWith("DescribeRule")
      ? { State: rule?.State }
      : { Targets: rule?.Targets };
    const answer = rule ? found : { __type: "ResourceNotFoundException", message: "no such rule" };
    return {
      response: { statusCode: rule ? 200 : 400, headers: {}, body: Buffer.from(JSON.stringify(answer)) },
    };
  };
  return new EventBridgeClient({
    region: "eu-west-1",
    endpoint: "http://127.0.0.1",
    defaultsMode: "standard",
    retryMode: "standard",
    maxAttempts: 1,
    credentials: { accessKeyId: "test", secretAccessKey: "test" },
    requestHandler: { handle },
  });
}

/** A world that the doctor takes for a stack. */
export class Patient extends Story {
  rules = Object.fromEntries(
    ["spot-rule", "minute-rule"].map((name) => [name, { State: "ENABLED", Targets: [{ Id: "function" }] }]),
  );
  webhookUrl = this.github.app.hook.url;

  diagnose(options = {}) {
    const place = {
      kind: "stack",
      stack: "rollcall",
      region: "eu-west-1",
      webhookUrl: this.webhookUrl,
      rules: { SpotWarning: "spot-rule", EachMinute: "minute-rule" },
    };
    return operate(this, ({ backplane, clock }) =>
      diagnose(new Target(backplane, place, clock), { eventBridge: eventBridge(this.rules), ...options }),
    );
  }
}

export const complaints = ({ findings }) =>
  findings.filter(({ result }) => ["warning", "failed"].includes(result));

export const checksWith = ({ findings }, wanted) =>
  [...new Set(findings.filter(({ result }) => result === wanted).map(({ check }) => check))].sort();
