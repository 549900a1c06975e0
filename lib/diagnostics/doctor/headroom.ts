import { FLOORS } from "../../clients/github/budget/budget.ts";
import { iso, type Millis } from "../../core/util/time.ts";
import type { Budget } from "../../ledger/kinds/budget.ts";
import { failed, ok, type Verdict, warning } from "./finding.ts";

export const SPARE_THE_LIMIT =
  "Wait for the limit to reset. If it recurs, give Rollcall an App or a token that nothing else uses, or use source: scale-set, which needs fewer requests.";

/** By the shares at which the budget starts to refuse Rollcall's own work. */
export function judgeHeadroom(
  { rateLimits, pause }: Pick<Budget, "rateLimits" | "pause">,
  now: Millis,
): Verdict {
  if (pause && now < pause.until)
    return failed(`GitHub asked for a pause until ${iso(pause.until)}: ${pause.detail}`, SPARE_THE_LIMIT);
  const [tightest] = Object.entries(rateLimits)
    .flatMap(([key, rateLimit]) => (key !== "app" && rateLimit && now < rateLimit.resetAt ? rateLimit : []))
    .sort((a, b) => a.remaining / a.limit - b.remaining / b.limit);
  if (!tightest) return ok("GitHub reports no rate limit.");
  const { resource, remaining, limit, resetAt } = tightest;
  const left = `${remaining} of ${limit} requests (${resource}) are left until ${iso(resetAt)}.`;
  if (remaining <= limit * FLOORS.upkeep)
    return failed(`${left} Those are kept for launching runners.`, SPARE_THE_LIMIT);
  if (remaining <= limit * FLOORS.recovery)
    return warning(`${left} Jobs whose webhook was lost are not looked for meanwhile.`, SPARE_THE_LIMIT);
  return ok(left);
}
