import { memoised } from "../../../core/util/memoised.ts";
import { SECOND } from "../../../core/util/time.ts";
import type { HttpResponse } from "../../../runtime/runtime.ts";
import { stamp, withRaw } from "../bodies/common.ts";
import { guidOf } from "../bodies/webhook.ts";
import { type Attempt, TIMED_OUT } from "../delivery-log.ts";
import { type Call, link, notFound, pageSize, type Route, refusal, reply } from "../http.ts";
import type { Webhooks } from "../webhooks.ts";
import type { World } from "../world.ts";

const DELIVERIES = "/app/hook/deliveries";
/** Ids are odd and far above 2^53, so one that has been through a double names no delivery. */
const ID_BASE = 3_800_000_000_000_000_001n;
const ID_STEP = 2n;

export function deliveryRoutes(world: World, webhooks: Webhooks): Route[] {
  function list({ url }: Call): HttpResponse {
    const status = url.searchParams.get("status");
    if (status !== null && status !== "success" && status !== "failure") {
      return refusal(422, "Invalid request: status must be success or failure.");
    }
    const cursor = url.searchParams.get("cursor");
    if (cursor !== null && !/^v1_\d+$/.test(cursor)) return refusal(400, "Invalid cursor");
    const from = cursor === null ? undefined : Number(cursor.slice("v1_".length));
    const size = pageSize(url);
    const attempts = webhooks.logs[status ?? "all"].read(world.quirks.deliveryOrder, from, size + 1);
    const [next] = attempts.splice(size);
    const body = `[${attempts.map(listedBody).join(",")}]`;
    return reply(200, body, next ? { link: link(url, "next", "cursor", `v1_${next.id}`) } : {});
  }

  function get(attempt: Attempt): HttpResponse {
    const { headers, body } = webhooks.render(attempt.event);
    const request = withRaw({ headers }, { payload: body });
    return reply(200, attemptBody(attempt, { request, response: '{"headers":{},"payload":""}' }));
  }

  function redeliver(attempt: Attempt): HttpResponse {
    webhooks.redeliver(attempt.event);
    return reply(202, "{}");
  }

  const ofAttempt =
    (answer: (attempt: Attempt) => HttpResponse): Route["answer"] =>
    ({ params: { id = "" } }) => {
      const offset = /^\d+$/.test(id) ? BigInt(id) - ID_BASE : undefined;
      if (offset === undefined || offset % ID_STEP !== 0n) return notFound();
      const attempt = webhooks.logs.all.withId(Number(offset / ID_STEP));
      return attempt ? answer(attempt) : notFound();
    };

  return [
    { method: "GET", path: DELIVERIES, credential: "jwt", answer: list },
    { method: "GET", path: `${DELIVERIES}/{id}`, credential: "jwt", answer: ofAttempt(get) },
    { method: "POST", path: `${DELIVERIES}/{id}/attempts`, credential: "jwt", answer: ofAttempt(redeliver) },
  ];
}

/** Every audit reads the latest hundred again. */
const listedBody = memoised((attempt: Attempt) => attemptBody(attempt));

function attemptBody(attempt: Attempt, details: Record<string, string> = {}): string {
  const fields = {
    guid: guidOf(attempt.event),
    delivered_at: stamp(attempt.at),
    redelivery: attempt.redelivery,
    duration: attempt.duration / SECOND,
    status: describe(attempt.statusCode),
    status_code: attempt.statusCode,
    event: "workflow_job",
    action: attempt.event.action,
    installation_id: attempt.event.job.run.repository.site.installationId,
    repository_id: attempt.event.job.run.repository.id,
    throttled_at: null,
  };
  return withRaw(fields, { id: String(ID_BASE + BigInt(attempt.id) * ID_STEP), ...details });
}

function describe(statusCode: number): string {
  if (statusCode === TIMED_OUT) return "timed out";
  return statusCode >= 200 && statusCode < 300 ? "OK" : `Invalid HTTP Response: ${statusCode}`;
}
