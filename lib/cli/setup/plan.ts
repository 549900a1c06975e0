import { longestPrefix, prefixOf } from "../../clients/github/credentials.ts";
import { usesScaleSet } from "../../core/model/pool.ts";
import { isLoopback, ownerUrlOf, type Scope, scopeOf } from "../../core/model/scope.ts";
import type { PoolOverview } from "../../diagnostics/inspect.ts";
import type { GitHubAccess } from "../../diagnostics/network.ts";
import { UserError } from "../../runtime/user-error.ts";
import type { Place } from "../backend/backend.ts";
import type { AppSecret } from "./app-secret.ts";

/** Where a credential goes in the secret, and what it is then used for. */
export interface Plan {
  scopeKey: string | undefined;
  pools: PoolOverview[];
  /** Those of the pools, each once. They share a host, and the first is where an App would belong. */
  scopes: [Scope, ...Scope[]];
  /** The URLs of other scopes, for which the secret has no credential. */
  uncovered: string[];
}

export function planFor(
  all: readonly PoolOverview[],
  deployment: GitHubAccess,
  secret: AppSecret,
  scopeOption: string | undefined,
): Plan {
  const scopeKey = scopeOption === undefined ? undefined : prefixOf(scopeOption);
  const prefixes = [...secret.prefixes, ...(scopeKey === undefined ? [] : [scopeKey])];
  const known = [...new Set(all.map(({ target }) => target.scope))].map(scopeOf);
  const atTop = (scope: Scope): boolean =>
    scope.origin === deployment.origin && longestPrefix(prefixes, scope) === undefined;
  const isServed = (scope: Scope): boolean =>
    scopeOption === undefined
      ? atTop(scope)
      : scopeKey !== undefined && longestPrefix(prefixes, scope) === scopeKey;
  const rank = (scope: Scope): number =>
    scope.kind === "enterprise" ? 2 : Number(ownerUrlOf(scope) !== deployment.ownerUrl);
  const [first, ...rest] = known.filter(isServed).sort((one, other) => rank(one) - rank(other));
  if (!first) {
    throw new UserError(
      `No deployed pool would use a credential ${scopeOption === undefined ? "at the top level" : "for that --scope"}. Give --scope one of: ${known.map(({ url }) => url).join(", ")}. A new pool must be deployed first.`,
    );
  }
  const isCovered = (scope: Scope): boolean =>
    isServed(scope) ||
    longestPrefix(prefixes, scope) !== undefined ||
    (atTop(scope) && secret.at(undefined) !== undefined);
  return {
    scopeKey,
    pools: all.filter(({ target }) => isServed(scopeOf(target.scope))),
    scopes: [first, ...rest],
    uncovered: known.filter((scope) => !isCovered(scope)).map(({ url }) => url),
  };
}

export function poolsIn({ pools }: Plan, scopes: readonly Scope[]): PoolOverview[] {
  return pools.filter(({ target }) => scopes.some(({ url }) => url === target.scope));
}

/** The URLs of the scopes that still need a credential, when this one works only in `served`. */
export function remainingAfter({ scopes, uncovered }: Plan, served: readonly Scope[]): string[] {
  return [...scopes.filter((scope) => !served.includes(scope)).map(({ url }) => url), ...uncovered];
}

/** A new App is private, so only its owner can install it. */
export function ownersScopes({ scopes }: Plan): Scope[] {
  return scopes.filter((scope) => ownerUrlOf(scope) === ownerUrlOf(scopes[0]));
}

/** Where GitHub is to post. Undefined if these pools take no webhooks. */
export function webhookUrlFor(
  pools: readonly PoolOverview[],
  place: Place,
  given: string | undefined,
): string | undefined {
  const pool = pools.find((each) => !usesScaleSet(each));
  if (!pool) return undefined;
  const url = given ?? place.webhookUrl;
  if (url === undefined)
    throw new UserError("Webhooks come through your own gateway. Give its URL with --webhook-url.");
  if (isLoopback(url) && !isLoopback(pool.target.scope))
    throw new UserError(`GitHub cannot reach ${url}. Open a tunnel to it, and give that with --webhook-url.`);
  return url;
}
