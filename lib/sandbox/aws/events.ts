import type { APIGatewayProxyEventV2, EventBridgeEvent } from "aws-lambda";
import { iso, type Millis } from "../../core/util/time.ts";

export type BusEvent = EventBridgeEvent<string, unknown>;

export interface WebhookRequest {
  /** Names are in lower case. */
  headers: Record<string, string>;
  body: string;
}

const ACCOUNT = "000000000000";
const REGION = "us-east-1";

/** A POST as a function URL hands it over, in payload format 2.0. */
export function functionUrlEvent({ headers, body }: WebhookRequest, now: Millis): APIGatewayProxyEventV2 {
  return {
    version: "2.0",
    routeKey: "$default",
    rawPath: "/",
    rawQueryString: "",
    headers,
    body,
    isBase64Encoded: false,
    requestContext: {
      accountId: "anonymous",
      apiId: "sandbox",
      domainName: "localhost",
      domainPrefix: "sandbox",
      http: {
        method: "POST",
        path: "/",
        protocol: "HTTP/1.1",
        sourceIp: "127.0.0.1",
        userAgent: headers["user-agent"] ?? "",
      },
      requestId: `request-${now}`,
      routeKey: "$default",
      stage: "$default",
      time: iso(now),
      timeEpoch: now,
    },
  };
}

export function scheduledEvent(now: Millis): BusEvent {
  return {
    version: "0",
    id: `schedule-${now}`,
    account: ACCOUNT,
    region: REGION,
    time: iso(now),
    source: "aws.events",
    "detail-type": "Scheduled Event",
    resources: [],
    detail: {},
  };
}
