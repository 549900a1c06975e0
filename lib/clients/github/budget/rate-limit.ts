import { HOUR, type Millis, SECOND } from "../../../core/util/time.ts";
import type { RateLimit } from "../../../ledger/kinds/budget.ts";
import type { Reply } from "../http.ts";

/** No limit's period is longer, so a time beyond it is a wrong clock's doing. */
const LONGEST_WAIT = HOUR;

export function rateLimitIn({ headers }: Reply, now: Millis): RateLimit | undefined {
  const [limit, remaining, reset] = ["limit", "remaining", "reset"].map((name) =>
    Number(headers[`x-ratelimit-${name}`]),
  );
  if (!limit || !reset || remaining === undefined || Number.isNaN(remaining)) return undefined;
  const resource = String(headers["x-ratelimit-resource"] ?? "core");
  return { resource, limit, remaining, resetAt: Math.min((reset + 1) * SECOND, now + LONGEST_WAIT) };
}

/** Undefined unless a rate limit was hit. `until` is undefined if GitHub did not say for how long. */
export function limitHit(reply: Reply, now: Millis): { until: Millis | undefined } | undefined {
  const { status, headers, message } = reply;
  if (status !== 403 && status !== 429) return undefined;
  const retryAfter = Number(headers["retry-after"]) * SECOND;
  if (retryAfter > 0) return { until: now + Math.min(retryAfter, LONGEST_WAIT) };
  const rateLimit = rateLimitIn(reply, now);
  if (rateLimit?.remaining === 0) return { until: rateLimit.resetAt > now ? rateLimit.resetAt : undefined };
  return status === 429 || /rate limit|abuse/i.test(message) ? { until: undefined } : undefined;
}
