import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { run } from "../../integration/support/tools.ts";
import { jobEvent, signed } from "../../support/webhooks.ts";

const INVOKE = fileURLToPath(new URL("invoke.mjs", import.meta.url));
const WEBHOOK_SECRET = "webhook-secret";

const FIRST = {
  webhook: {
    event: signed(WEBHOOK_SECRET, jobEvent("queued")),
    calls: ["GetSecretValue", "PutItem", "SendMessage"],
  },
  reconciler: {
    event: { Records: [{ messageId: "1", body: JSON.stringify({ pool: "linux" }) }] },
    calls: ["Query", "PutItem", "GET /clusters/ci"],
  },
};
export type Measured = keyof typeof FIRST;

/** An AWS with nothing in it, which takes every write. It has no cluster, so no call goes further. */
export async function emptyAws() {
  const calls = new Set<string>();
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const operation = request.headers["x-amz-target"]?.toString().split(".")[1];
    calls.add(operation ?? `${request.method} ${request.url}`);
    const answers: Record<string, () => object> = {
      GetSecretValue: () => (body.includes("webhook") ? { SecretString: WEBHOOK_SECRET } : {}),
      SendMessage: () => ({ MD5OfMessageBody: md5(JSON.parse(body).MessageBody) }),
    };
    response.end(JSON.stringify(answers[operation ?? ""]?.() ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { endpoint, calls, close: () => server.close() };
}

function md5(message: string): string {
  return createHash("md5").update(message).digest("hex");
}

/** The files that a function loads only once it is invoked. A cold start pays for those too. */
export async function loadedLate(
  name: Measured,
  entry: string,
  { node, env, calls }: { node: string; env: NodeJS.ProcessEnv; calls: Set<string> },
): Promise<string[]> {
  calls.clear();
  const output = await run(node, [INVOKE, entry, JSON.stringify(FIRST[name].event)], { env });
  const missing = FIRST[name].calls.filter((call) => !calls.has(call));
  if (missing.length > 0) throw new Error(`The first ${name} made no ${missing.join(", ")}:\n${output}`);
  return JSON.parse(String(output.trim().split("\n").at(-1)));
}
