import { describe, expect, it } from "vitest";
import { parseConfig } from "../../../lib/config/load.ts";
import { resolveDeployment } from "../../../lib/config/resolve.ts";
import { behindGateway } from "../../../lib/controllers/webhook/gateway.ts";
import { createWebhookHandler } from "../../../lib/controllers/webhook/handler.ts";
import { MemoryStore } from "../../../lib/sandbox/aws/memory-store.ts";
import { jobEvent, signed } from "../../support/webhooks.ts";

const config = parseConfig({
  github: { url: "https://github.com/acme" },
  cluster: "ci",
  pools: { linux: {} },
});

async function deliver(event) {
  const wakes = [];
  const handler = createWebhookHandler({
    deployment: { id: "test", ...resolveDeployment(config) },
    clock: { now: () => 1e12, sleep: async () => {} },
    random: Math.random,
    store: new MemoryStore(),
    queue: { send: async ({ pool }) => void wakes.push(pool) },
    secrets: { read: async () => "secret" },
    log: { info() {}, warn() {}, error() {} },
  });
  const context = { awsRequestId: "1", getRemainingTimeInMillis: () => 9000 };
  return { answer: await behindGateway(handler)(event, context), wakes };
}

const mapped = (headers, change) => Object.fromEntries(Object.entries(headers).map(change));
const asLists = (headers) => mapped(headers, ([name, value]) => [name, [value]]);
const inCapitals = (headers) => mapped(headers, ([name, value]) => [name.toUpperCase(), value]);
const encoded = (body) => ({ body: Buffer.from(body).toString("base64"), isBase64Encoded: true });
const elb = { requestContext: { elb: { targetGroupArn: "arn" } } };
const headers = { "content-type": "text/plain; charset=utf-8" };

describe.each([
  ["an HTTP API", (sent) => ({ ...sent, version: "2.0", requestContext: { http: {} } }), () => ({ headers })],
  [
    "a REST API",
    ({ headers, body }) => ({
      headers: inCapitals(headers),
      multiValueHeaders: asLists(inCapitals(headers)),
      ...encoded(body),
    }),
    () => ({ headers }),
  ],
  [
    "a load balancer",
    (sent) => ({ ...sent, ...elb }),
    (statusDescription) => ({ headers, statusDescription }),
  ],
  [
    "a load balancer with multi-value headers",
    ({ headers, body }) => ({ multiValueHeaders: asLists(headers), ...encoded(body), ...elb }),
    (statusDescription) => ({ multiValueHeaders: asLists(headers), statusDescription }),
  ],
])("behind %s", (_, eventOf, fields) => {
  const job = jobEvent("queued", { name: "naïve 😀" });
  const answer = (statusCode, description) => ({
    statusCode,
    body: expect.any(String),
    isBase64Encoded: false,
    ...fields(description),
  });

  it("a signed job wakes its pool, and is answered in that form", async () => {
    expect(await deliver(eventOf(signed("secret", job)))).toStrictEqual({
      answer: answer(202, "202 Accepted"),
      wakes: ["linux"],
    });
  });

  it("a wrong signature is refused in that form", async () => {
    expect(await deliver(eventOf(signed("other", job)))).toStrictEqual({
      answer: answer(401, "401 Unauthorized"),
      wakes: [],
    });
  });
});

it("refuses a REST API's request that has neither headers nor a body", async () => {
  const { answer } = await deliver({ headers: null, multiValueHeaders: null, body: null });
  expect(answer.statusCode).toBe(401);
});
