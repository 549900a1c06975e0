import { Backend } from "../../lib/cli/backend/backend.ts";
import { diagnose } from "../../lib/cli/doctor/doctor.ts";
import { operate } from "./operator.ts";
import { Story } from "./story.ts";

/** For the real clients, which are answered in process from the patient's fields. */
function awsOf(patient) {
  const reply = (statusCode, answer) => ({
    response: { statusCode, headers: {}, body: Buffer.from(JSON.stringify(answer)) },
  });
  const handle = async ({ path, headers, body }) => {
    if (String(body).includes("Action=GetTopicAttributes")) {
      const entries = Object.entries(patient.topic).map(
        ([key, value]) => `<entry><key>${key}</key><value>${value}</value></entry>`,
      );
      const xml = `<Response><GetTopicAttributesResult><Attributes>${entries.join("")}</Attributes></GetTopicAttributesResult></Response>`;
      return { response: { statusCode: 200, headers: {}, body: Buffer.from(xml) } };
    }
    if (path.includes("account-settings")) {
      return patient.concurrency === undefined
        ? reply(403, { __type: "AccessDeniedException", message: "not authorized" })
        : reply(200, { AccountLimit: { UnreservedConcurrentExecutions: patient.concurrency } });
    }
    const { Name, Rule } = JSON.parse(typeof body === "string" ? body : new TextDecoder().decode(body));
    const rule = patient.rules[Name ?? Rule];
    if (!rule) return reply(400, { __type: "ResourceNotFoundException", message: "no such rule" });
    return reply(
      200,
      headers["x-amz-target"].endsWith("DescribeRule") ? { State: rule.State } : { Targets: rule.Targets },
    );
  };
  return {
    region: "eu-west-1",
    endpoint: "http://127.0.0.1",
    defaultsMode: "standard",
    retryMode: "standard",
    maxAttempts: 1,
    credentials: { accessKeyId: "test", secretAccessKey: "test" },
    requestHandler: { handle },
  };
}

/** A world that the doctor takes for a stack. */
export class Patient extends Story {
  rules = Object.fromEntries(
    ["spot-rule", "minute-rule"].map((name) => [name, { State: "ENABLED", Targets: [{ Id: "function" }] }]),
  );
  concurrency = 1000;
  topic = { SubscriptionsConfirmed: 1, SubscriptionsPending: 0 };
  webhookUrl = this.github.app.hook.url;

  diagnose(options = {}) {
    const place = {
      kind: "stack",
      stack: "rollcall",
      region: "eu-west-1",
      webhookUrl: this.webhookUrl,
      alarmTopic: "arn:aws:sns:eu-west-1:111111111111:alarms",
      rules: { SpotWarning: "spot-rule", EachMinute: "minute-rule" },
    };
    return operate(this, ({ backplane, clock }) =>
      diagnose(new Backend(backplane, place, clock, awsOf(this)), options),
    );
  }
}

export const complaints = ({ findings }) =>
  findings.filter(({ result }) => ["warning", "failed"].includes(result));

export const checksWith = ({ findings }, wanted) =>
  [...new Set(findings.filter(({ result }) => result === wanted).map(({ check }) => check))].sort();
