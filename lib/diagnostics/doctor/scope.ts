import * as z from "zod/mini";
import { EMPTY_BUDGET, mergeLimits } from "../../clients/github/budget/budget.ts";
import { rateLimitIn } from "../../clients/github/budget/rate-limit.ts";
import { SharedBudget } from "../../clients/github/budget/shared-budget.ts";
import { GitHubClient } from "../../clients/github/client.ts";
import { usesScaleSet } from "../../core/model/pool.ts";
import { itemKeys } from "../../ledger/item-keys.ts";
import type { Inspector } from "../inspector.ts";
import { checkGrant } from "./app-grant.ts";
import { attempt } from "./attempt.ts";
import { type Check, type Finding, needs, ok, type Verdict } from "./finding.ts";
import { checkGroups, skipGroups } from "./groups.ts";
import { judgeHeadroom, SPARE_THE_LIMIT } from "./headroom.ts";
import { configuredPools, parseInput } from "./input.ts";
import type { Session } from "./session.ts";
import { checkWebhook } from "./webhook.ts";

const inputSchema = z.object({ scope: z.string(), webhookUrl: z.optional(z.string()) });

const STORE_CREDENTIAL =
  "Run rollcall setup, which stores a credential and sees the App installed. Add --replace for a revoked one, and --scope for one that serves this scope alone.";

/** All that GitHub must do for one scope and its pools. */
export async function checkScope(
  inspector: Inspector,
  input: z.infer<typeof inputSchema>,
): Promise<Finding[]> {
  const { scope, webhookUrl } = parseInput(input, inputSchema);
  const pools = configuredPools(inspector, ({ target }) => target.scope === scope);
  const { runtime, ledger } = inspector;
  const of = (check: Check, verdict: Verdict): Finding => ({ check, subject: scope, ...verdict });
  const hearsWebhooks = !pools.every(usesScaleSet);

  let limitsKey = "";
  const github = new GitHubClient(runtime, scope, (key) => {
    limitsKey = key;
    return new SharedBudget(ledger, runtime, key);
  });
  let session: Session | undefined;
  let blame: Check = "credentials";
  const signIn = async (): Promise<Verdict> => {
    const app = await github.appName();
    const listing = await github.call(
      github.routes.listRunners,
      { ...github.path, per_page: 1 },
      { priority: "launch", expect: [403, 404] },
    );
    session = { inspector, github, pools, app, listing };
    return ok(app ? "GitHub accepts the App's key, and the App is installed." : "GitHub accepts the token.");
  };
  const signedIn = await attempt(inspector, signIn, {
    "github-credentials": STORE_CREDENTIAL,
    "github-refused": STORE_CREDENTIAL,
    "github-rate-limited": SPARE_THE_LIMIT,
  });

  if (!session) {
    if (signedIn.result === "failed" && signedIn.fix === SPARE_THE_LIMIT) blame = "rate-limit";
    const checks: Check[] = ["credentials", "permissions", "rate-limit"];
    if (hearsWebhooks) checks.push("events", "webhook", "deliveries");
    return [
      ...checks.map((check) => of(check, check === blame ? signedIn : needs(blame))),
      ...skipGroups(pools, needs(blame)),
    ];
  }

  const { listing } = session;
  const [grant, webhook, groups, budget] = await Promise.all([
    checkGrant(session),
    hearsWebhooks ? checkWebhook(session, webhookUrl) : [],
    listing.status < 300 ? checkGroups(session) : skipGroups(pools, needs("permissions")),
    ledger.read(itemKeys.budget(limitsKey)),
  ]);
  const now = runtime.clock.now();
  const { rateLimits } = mergeLimits(budget ?? EMPTY_BUDGET, {
    rateLimits: { installation: rateLimitIn(listing, now) },
  });
  return [
    of("credentials", signedIn),
    of("permissions", grant.permissions),
    ...(hearsWebhooks ? [of("events", grant.events)] : []),
    ...webhook,
    of("rate-limit", judgeHeadroom({ ...budget, rateLimits }, now)),
    ...groups,
  ];
}
