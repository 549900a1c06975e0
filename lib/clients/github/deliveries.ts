import * as z from "zod/mini";
import type { JobObservation } from "../../core/model/job.ts";
import type { Millis } from "../../core/util/time.ts";
import { compiled } from "../../runtime/compiled.ts";
import { type GitHubClient, nextLink, PAGE_SIZE, read } from "./client.ts";
import { jobEventSchema, observationIn } from "./job-payload.ts";

const AS_APP = { account: "app", priority: "recovery" } as const;

const deliveriesSchema = z.array(
  z.object({
    id: z.union([z.string().check(z.regex(/^\d+$/)), z.int()]),
    guid: z.string(),
    delivered_at: z.string(),
    status_code: z.number(),
    event: z.string(),
  }),
);
const detailSchema = z.object({ request: z.object({ payload: jobEventSchema }) });

export interface DeliveryAttempt {
  id: bigint;
  /** The same for every attempt at one event. */
  guid: string;
  at: Millis;
  /** The receiver's answer, as GitHub recorded it. */
  status: number;
  succeeded: boolean;
  event: string;
}

/** Undefined if the cursor is no longer good. Unfiltered, since GitHub's "failure" leaves out timeouts. */
export async function listDeliveries(
  github: GitHubClient,
  cursor: string | undefined,
): Promise<{ attempts: DeliveryAttempt[]; next: string | undefined } | undefined> {
  const expect = cursor === undefined ? [] : [400, 422];
  const reply = await github.call(
    "GET /app/hook/deliveries",
    { per_page: PAGE_SIZE, cursor },
    { ...AS_APP, expect },
  );
  if (reply.status >= 400) return undefined;
  const attempts = read(reply, compiled(deliveriesSchema)).map(
    ({ id, guid, delivered_at, status_code, event }) => ({
      id: BigInt(id),
      guid,
      at: Date.parse(delivered_at),
      status: status_code,
      succeeded: status_code >= 200 && status_code < 300,
      event,
    }),
  );
  return { attempts, next: nextLink(reply)?.searchParams.get("cursor") ?? undefined };
}

/** The job that a delivery told of. Undefined if it has expired or tells of none. */
export async function readDelivery(
  github: GitHubClient,
  id: bigint,
  now: Millis,
): Promise<JobObservation | undefined> {
  const route = "GET /app/hook/deliveries/{delivery_id}";
  const reply = await github.call(route, { delivery_id: id.toString() }, { ...AS_APP, expect: [404] });
  const event = detailSchema.safeParse(reply.data).data?.request.payload;
  return event && observationIn(event, github.scope.origin, now);
}
