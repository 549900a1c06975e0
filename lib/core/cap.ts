import type { Millis } from "./time.ts";

export interface Need {
  pool: string;
  /** Its warm minimum, which is served before anyone's jobs. */
  floor: number;
  /** Its runners, and those that it would launch now. */
  wants: number;
  has: number;
}

export interface Claim extends Need {
  /** Stored before the launches that it allows. */
  granted: number;
  /** When it was last given more than it had. */
  servedAt: Millis;
}

/** Every pool's part in the cap across pools. */
export interface Cap {
  claims: Claim[];
}

/** Records a pool's need, and grants what it can have. Nothing new is granted until all `pools` have told theirs. */
export function withNeed(cap: Cap, most: number, pools: readonly string[], need: Need, now: Millis): Cap {
  const known = cap.claims.find(({ pool }) => pool === need.pool);
  const others = cap.claims.filter((claim) => claim !== known);
  if (need.has === 0 && !pools.includes(need.pool)) return { claims: others };

  const claim: Claim = { ...need, granted: 0, servedAt: known?.servedAt ?? 0 };
  const claims = [...others, claim].sort((a, b) => (a.pool < b.pool ? -1 : 1));
  const due = dueToEach(claims, most).get(need.pool) ?? 0;
  claim.granted = silentPools({ claims }, pools).length === 0 ? due : Math.min(due, need.has);
  if (claim.granted > taken({ has: need.has, granted: known?.granted ?? 0 })) claim.servedAt = now;
  return { claims };
}

/** The pools to wake: those that have yet to tell their need, or else those that could now have more. */
export function poolsToWake(cap: Cap, most: number, pools: readonly string[]): string[] {
  const silent = silentPools(cap, pools);
  if (silent.length > 0) return silent;
  const due = dueToEach(cap.claims, most);
  return cap.claims.filter((claim) => (due.get(claim.pool) ?? 0) > taken(claim)).map(({ pool }) => pool);
}

function silentPools({ claims }: Cap, pools: readonly string[]): string[] {
  const heard = new Set(claims.map(({ pool }) => pool));
  return pools.filter((pool) => !heard.has(pool));
}

function taken({ has, granted }: Pick<Claim, "has" | "granted">): number {
  return Math.max(has, granted);
}

/** Each pool's fair share, as far as the others have left room for it. */
function dueToEach(claims: readonly Claim[], most: number): Map<string, number> {
  const shares = fairShares(claims, most);
  const room = most - claims.reduce((sum, claim) => sum + taken(claim), 0);
  return new Map(
    claims.map((claim) => [
      claim.pool,
      Math.min(shares.get(claim.pool) ?? 0, Math.max(0, room + taken(claim))),
    ]),
  );
}

/** Minimums first, and then the smallest pools rise together. An odd place goes to whoever was served longest ago. */
export function fairShares(claims: readonly Claim[], most: number): Map<string, number> {
  const shares = new Map(claims.map(({ pool }) => [pool, 0]));
  let left = most;
  const raise = (inOrder: readonly Claim[], limitOf: (claim: Claim) => number): void => {
    let hungry = inOrder;
    for (let level = 0; left > 0 && hungry.length > 0; level++) {
      hungry = hungry.filter((claim) => level < limitOf(claim));
      for (const { pool } of hungry.filter((claim) => shares.get(claim.pool) === level).slice(0, left)) {
        shares.set(pool, level + 1);
        left -= 1;
      }
    }
  };
  raise(claims, ({ floor, wants }) => Math.min(floor, wants));
  raise(
    claims.toSorted((a, b) => a.servedAt - b.servedAt),
    ({ wants }) => wants,
  );
  return shares;
}
