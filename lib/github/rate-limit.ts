import { HOUR, MINUTE, type Millis, SECOND } from "../core/time.ts";
import type { Reply } from "./http.ts";

/** When GitHub may be called again, if this reply says that a rate limit was hit. */
export function rateLimitedUntil({ status, headers, message }: Reply, now: Millis): Millis | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const retryAfter = Number(headers["retry-after"]) * SECOND;
  if (retryAfter > 0) return now + Math.min(retryAfter, HOUR);
  if (headers["x-ratelimit-remaining"] === "0") {
    const reset = Number(headers["x-ratelimit-reset"]) * SECOND;
    return reset > now ? Math.min(reset + SECOND, now + HOUR) : now + MINUTE;
  }
  return status === 429 || /rate limit|abuse/i.test(message) ? now + MINUTE : undefined;
}
