import { STATUS_CODES } from "node:http";
import type { Handler } from "../middleware.ts";
import type { Delivery, Receipt } from "./delivery.ts";

/** What a function URL, an HTTP API, a REST API or a load balancer sends. A REST API spells "none" as null. */
export interface GatewayEvent {
  headers?: Record<string, string | undefined> | null;
  multiValueHeaders?: Record<string, string[] | undefined> | null;
  body?: string | null;
  isBase64Encoded?: boolean;
  /** Only a load balancer sets `elb`. */
  requestContext?: { elb?: unknown };
}

export interface GatewayAnswer extends Omit<Receipt, "headers"> {
  headers?: Record<string, string>;
  multiValueHeaders?: Record<string, string[]>;
  statusDescription?: string;
  isBase64Encoded: false;
}

/** Lets a handler that reads a function URL's events stand behind any of them. */
export function behindGateway(handler: Handler<Delivery, Receipt>): Handler<GatewayEvent, GatewayAnswer> {
  return async (event, context) => answerTo(event, await handler(deliveryOf(event), context));
}

function deliveryOf({ headers, multiValueHeaders, body, isBase64Encoded }: GatewayEvent): Delivery {
  const named = [...Object.entries(headers ?? {}), ...Object.entries(multiValueHeaders ?? {})];
  return {
    // Repeats are joined as a function URL joins them.
    headers: Object.fromEntries(
      named.map(([name, value]) => [name.toLowerCase(), Array.isArray(value) ? value.join(",") : value]),
    ),
    body: body ?? undefined,
    isBase64Encoded,
  };
}

/** A REST API refuses an answer with a field that it does not know, so only a load balancer gets its own. */
function answerTo(event: GatewayEvent, { statusCode, headers, body }: Receipt): GatewayAnswer {
  const answer = { statusCode, body, isBase64Encoded: false } as const;
  if (!event.requestContext?.elb) return { ...answer, headers };
  const described = { ...answer, statusDescription: `${statusCode} ${STATUS_CODES[statusCode]}` };
  if (!event.multiValueHeaders) return { ...described, headers };
  const lists = Object.entries(headers).map(([name, value]) => [name, [value]]);
  return { ...described, multiValueHeaders: Object.fromEntries(lists) };
}
