import type { WaitCause } from "../../core/model/causes.ts";
import { iso } from "../../core/util/time.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import type { Inspector } from "../inspector.ts";
import { failed, skipped, type Verdict } from "./finding.ts";

export type Fixes = Partial<Record<WaitCause, string>>;

const AGAIN = "Run rollcall doctor again.";
const USUAL_FIXES: Fixes = {
  "github-unavailable":
    "Check GitHub's status, and that the functions can reach it: in a VPC they need NAT or a proxy.",
  "cluster-unavailable":
    "Check that the cluster and its admission webhooks are up. A private endpoint needs the functions in its VPC, and port 443 open to them.",
};

/** Runs one check, so that neither a failed call nor the function's deadline loses the others' results. */
export async function attempt(
  { hasTime }: Pick<Inspector, "hasTime">,
  check: () => Promise<Verdict>,
  fixes: Fixes = {},
): Promise<Verdict> {
  if (!hasTime()) return failed("Earlier answers were so slow that no time was left to check this.", AGAIN);
  try {
    return await check();
  } catch (error) {
    if (!(error instanceof TransientError)) throw error;
    const { cause } = error.failure;
    const fix = fixes[cause] ?? USUAL_FIXES[cause];
    if (cause === "github-rate-limited" && !fix)
      return skipped(`GitHub's rate limit keeps it from being checked${until(error)}.`);
    return failed(sentence(error.message), fix ?? AGAIN);
  }
}

function until({ retryAt }: TransientError): string {
  return retryAt === undefined ? "" : ` until ${iso(retryAt)}`;
}

export function sentence(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;
}
