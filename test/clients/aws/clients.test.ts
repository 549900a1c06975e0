import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { afterEach, describe, expect, it, vi } from "vitest";
import { EksClusters } from "../../../lib/clients/aws/clusters.ts";
import { DynamoStore } from "../../../lib/clients/aws/dynamo-store.ts";
import { SqsQueue } from "../../../lib/clients/aws/queue.ts";
import { SecretsManagerSecrets } from "../../../lib/clients/aws/secrets.ts";
import { AWS_DEADLINE, CLIENT_TIMEOUTS, withinDeadline } from "../../../lib/clients/aws/timeouts.ts";
import { MINUTE } from "../../../lib/core/util/time.ts";
import { listen } from "../../support/loopback.ts";

type Answer = { status?: number; json: object } | "silence";

/** Answers in turn at AWS_ENDPOINT_URL, repeating the last answer, and gives the calls that it got. */
async function awsAnswers(...answers: Answer[]) {
  const calls: { path?: string; input: Record<string, unknown> }[] = [];
  const server = createServer(async (request, response) => {
    calls.push({ path: request.url, input: JSON.parse((await text(request)) || "{}") });
    const answer = answers[calls.length - 1] ?? answers.at(-1);
    if (typeof answer === "object") response.writeHead(answer.status ?? 200).end(JSON.stringify(answer.json));
  });
  vi.stubEnv("AWS_ENDPOINT_URL", `http://${await listen(server)}`);
  vi.stubEnv("AWS_CONFIG_FILE", "/dev/null");
  return calls;
}

const config = { region: "eu-west-1", credentials: { accessKeyId: "test", secretAccessKey: "test" } };

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

describe("the queue", () => {
  const QueueUrl = "http://127.0.0.1:1/000000000000/wakes";
  const queue = () => new SqsQueue(QueueUrl, { ...config, md5: false });

  it("sends a wake to AWS_ENDPOINT_URL rather than to the host in the queue's URL", async () => {
    const calls = await awsAnswers({ json: {} });
    await queue().send({ pool: "linux" });
    expect(calls[0]?.input).toEqual({ QueueUrl, MessageBody: '{"pool":"linux"}', DelaySeconds: 0 });
  });

  it("fits a delay to the whole seconds from 0 to 900 that SQS takes", async () => {
    const calls = await awsAnswers({ json: {} });
    for (const delay of [-3, 0.2, 3600]) await queue().send({ pool: "linux" }, delay);
    expect(calls.map(({ input }) => input.DelaySeconds)).toEqual([0, 1, 900]);
  });
});

describe("secrets", () => {
  const secrets = () => new SecretsManagerSecrets({ app: "app-arn" }, config);

  it("are read afresh each time", async () => {
    const calls = await awsAnswers({ json: { SecretString: "old" } }, { json: { SecretString: "new" } });
    const reader = secrets();
    expect([await reader.read("app"), await reader.read("app")]).toEqual(["old", "new"]);
    expect(calls[0]?.input).toEqual({ SecretId: "app-arn" });
  });

  it.each([
    ["the stack's placeholder", { json: { SecretString: "{}" } }],
    ["empty", { json: { SecretString: "" } }],
    ["missing", { status: 400, json: { __type: "ResourceNotFoundException" } }],
  ])("are unset when %s", async (_, answer) => {
    await awsAnswers(answer);
    expect(await secrets().read("app")).toBeUndefined();
  });

  it("are not taken for unset when access is denied", async () => {
    await awsAnswers({ status: 400, json: { __type: "AccessDeniedException", message: "denied" } });
    await expect(secrets().read("app")).rejects.toThrow("denied");
  });

  it("that belong to another function are refused by name", async () => {
    await awsAnswers({ json: { SecretString: "value" } });
    await expect(secrets().read("webhook")).rejects.toThrow("no access to the webhook secret");
  });
});

describe("cluster access", () => {
  const access = () => new EksClusters({ now: () => 0 }, {}, config).access("ci");

  it("has the API server, its CA and a token", async () => {
    const cluster = { endpoint: "https://ci.example", certificateAuthority: { data: btoa("PEM") } };
    const calls = await awsAnswers({ json: { cluster } });
    expect(await access()).toEqual({
      server: "https://ci.example",
      tls: { ca: "PEM" },
      token: expect.stringMatching(/^k8s-aws-v1\./),
      expiresAt: 10 * MINUTE,
    });
    expect(calls.map(({ path }) => path)).toEqual(["/clusters/ci"]);
  });

  it("says so when the cluster is still being created", async () => {
    await awsAnswers({ json: { cluster: { status: "CREATING" } } });
    await expect(access()).rejects.toThrow(/cluster ci has no API server.*CREATING/);
  });
});

describe("a call to AWS", () => {
  it("is tried again when the first attempt gets no answer", async () => {
    const calls = await awsAnswers("silence", { json: {} });
    const store = new DynamoStore(new DynamoDBClient({ ...CLIENT_TIMEOUTS, ...config }), "ledger");
    expect(await store.get({ pk: "p", sk: "s" })).toBeUndefined();
    expect(calls.map(({ input }) => input.ConsistentRead)).toEqual([true, true]);
  });

  it("is cancelled at the deadline, even if it ignores its signal", async () => {
    vi.useFakeTimers();
    const signals: AbortSignal[] = [];
    const call = withinDeadline(
      "DynamoDB Query",
      ({ abortSignal }) => new Promise(() => signals.push(abortSignal)),
    );
    vi.advanceTimersByTime(AWS_DEADLINE);
    await expect(call).rejects.toThrow("DynamoDB Query got no answer within 5 s");
    expect(signals[0]?.aborted).toBe(true);
  });
});
