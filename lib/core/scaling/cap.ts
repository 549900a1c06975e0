import { AUDIT_OVERDUE } from "../model/timings.ts";
import type { Millis } from "../util/time.ts";

/** Every pool has a pass within this, unless it is in trouble, which must not stop the others. */
const TIME_TO_CLAIM = AUDIT_OVERDUE;

/** The places that a pool could use, from the most pressing to all of them. */
export interface Need {
  pool: string;
  /** For its running jobs, and those queued ones that it can start runners for. */
  runnable: number;
  /** For all of its jobs. */
  jobs: number;
  /** Its warm minimum. */
  floor: number;
  /** Its runners, and those that it would launch now. */
  wants: number;
}

/** One pool's part in the cap across pools. Only that pool writes it. */
export interface Claim extends Need {
  /** Its runners, and those that it may launch. Stored before the launches. */
  taken: number;
  /** When it was last given more than it had. */
  servedAt: Millis;
  /** Since when it has waited for other pools to make their first claims. */
  waitingSince?: Millis;
}

export interface Cap {
  most: number;
  /** The configured ones. */
  pools: readonly string[];
  claims: readonly Claim[];
}

export interface CapShare {
  runners: number;
  /** Another pool's job waits for a place, so spares above this go at once. */
  urgent: boolean;
}

/** What a pool that has so many runners is allowed, and the claim that it must store first. */
export function claimFor(cap: Cap, need: Need, has: number, now: Millis): { claim: Claim; share: CapShare } {
  const known = cap.claims.find(({ pool }) => pool === need.pool);
  const asked: Claim = { ...need, taken: has, servedAt: known?.servedAt ?? 0 };
  const next = withClaim(cap, asked);
  const shares = fairShares(next.claims, cap.most);
  // A pool that has yet to claim may have runners.
  const waitingSince = silentPools(next).length > 0 ? (known?.waitingSince ?? now) : undefined;
  const room = now < (waitingSince ?? -Infinity) + TIME_TO_CLAIM ? has : roomFor(need.pool, cap);
  const runners = Math.min(shares.get(need.pool) ?? 0, room);
  const servedAt = runners > Math.max(has, known?.taken ?? 0) ? now : asked.servedAt;
  return {
    claim: { ...asked, taken: Math.max(has, runners), servedAt, waitingSince },
    share: {
      runners,
      urgent: next.claims.some((other) => other !== asked && hasJobWaiting(other, shares)),
    },
  };
}

/** What the other pools have left. */
export function roomFor(pool: string, { most, claims }: Cap): number {
  return Math.max(
    0,
    claims.reduce((room, claim) => room - (claim.pool === pool ? 0 : claim.taken), most),
  );
}

/** Those that have yet to claim, those that could now have more, and those that hold a waiting job's place. */
export function poolsToWake(cap: Cap): string[] {
  const shares = fairShares(cap.claims, cap.most);
  const excess = ({ pool, taken }: Claim): number => taken - (shares.get(pool) ?? 0);
  const isFull = cap.claims.reduce((sum, { taken }) => sum + taken, 0) >= cap.most;
  const waiting = cap.claims.filter((claim) => hasJobWaiting(claim, shares));
  const served = isFull ? [] : waiting.length > 0 ? waiting : cap.claims.filter((claim) => excess(claim) < 0);
  const yielding = waiting.length > 0 ? cap.claims.filter((claim) => excess(claim) > 0) : [];
  const mostSparesFirst = (a: Claim, b: Claim): number => b.taken - b.runnable - (a.taken - a.runnable);
  return [...silentPools(cap), ...[...served, ...yielding.sort(mostSparesFirst)].map(({ pool }) => pool)];
}

function withClaim(cap: Cap, claim: Claim): Cap {
  return { ...cap, claims: [...cap.claims.filter(({ pool }) => pool !== claim.pool), claim] };
}

function silentPools({ claims, pools }: Cap): string[] {
  const heard = new Set(claims.map(({ pool }) => pool));
  return pools.filter((pool) => !heard.has(pool));
}

function hasJobWaiting({ pool, jobs, taken }: Claim, shares: ReadonlyMap<string, number>): boolean {
  return taken < Math.min(jobs, shares.get(pool) ?? 0);
}

/** Jobs come before spares. At each stage the smallest pools rise together, and an odd place goes to whoever was served longest ago. */
export function fairShares(claims: readonly Claim[], most: number): Map<string, number> {
  const shares = new Map(claims.map(({ pool }) => [pool, 0]));
  const inTurn = claims.toSorted((a, b) => a.servedAt - b.servedAt || (a.pool < b.pool ? -1 : 1));
  let left = most;
  const raise = (limitOf: (claim: Claim) => number): void => {
    let hungry = inTurn;
    for (let level = 0; left > 0 && hungry.length > 0; level++) {
      hungry = hungry.filter((claim) => level < limitOf(claim));
      for (const { pool } of hungry.filter((claim) => shares.get(claim.pool) === level).slice(0, left)) {
        shares.set(pool, level + 1);
        left -= 1;
      }
    }
  };
  raise(({ floor, runnable }) => Math.min(floor, runnable));
  raise(({ runnable }) => runnable);
  raise(({ jobs }) => jobs);
  raise(({ floor, wants }) => Math.min(floor, wants));
  raise(({ floor, jobs, wants }) => Math.min(jobs + floor, wants));
  raise(({ wants }) => wants);
  return shares;
}
