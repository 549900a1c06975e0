import type { WaitCause } from "../model/causes.ts";
import { brief } from "../util/text.ts";

/** An answer of the API server that is not a success. */
export interface Refusal {
  status: number;
  reason?: string;
  message: string;
}

export type RefusalVerdict =
  | { verdict: "running"; cause: "already-exists"; detail: string }
  | { verdict: "waiting"; cause: WaitCause; detail: string }
  | { verdict: "fault"; cause: "spec-refused"; detail: string };

/** The status alone misleads: a 409 need not mean "exists", nor a 403 "never". */
export function classifyRefusal({ status, reason, message }: Refusal): RefusalVerdict {
  const detail = brief(message);
  const waiting = (cause: WaitCause): RefusalVerdict => ({ verdict: "waiting", cause, detail });

  if (reason === "AlreadyExists") return { verdict: "running", cause: "already-exists", detail };
  if (/exceeded quota:|status unknown for quota|fulfilled on resourcequotas/.test(message)) {
    return waiting("quota-full");
  }
  if (/failed calling (admission )?webhook/.test(message)) return waiting("admission-unavailable");
  if (status === 401) return waiting("cluster-unauthorized");
  if (status === 403 && /cannot \w+ resource/.test(message)) return waiting("cluster-forbidden");
  if (status === 404 || /because it is being terminated/.test(message)) return waiting("namespace-missing");
  // A new namespace gets its default service account a moment after it is made.
  if (/serviceaccount "default" not found/.test(message)) return waiting("cluster-unavailable");
  // Admission answers 403 until the caches of a restarted server have filled.
  if (/not yet ready to handle request/.test(message)) return waiting("cluster-unavailable");

  const aboutTheSpec =
    [400, 403, 413, 422].includes(status) || (status < 500 && /denied the request/.test(message));
  return aboutTheSpec && status !== 429
    ? { verdict: "fault", cause: "spec-refused", detail }
    : waiting("cluster-unavailable");
}
