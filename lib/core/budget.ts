import { doubling, iso, MINUTE, type Millis, SECOND } from "./time.ts";

/** From first served to last. `recovery` looks for lost jobs where they are likely, and `routine` everywhere. */
export type Priority = "launch" | "upkeep" | "recovery" | "routine";

export interface Request {
  /** Method and path template. GitHub's secondary limit is per endpoint. */
  route: string;
  priority: Priority;
  /** Which primary limit it draws on. GitHub's headers tell whether registrations have their own. */
  account: "installation" | "registration" | "app";
  /** For a registration: the pool whose share it comes from. */
  pool?: string;
}

/** A primary limit as GitHub last reported it. */
export interface Allowance {
  resource: string;
  limit: number;
  remaining: number;
  resetAt: Millis;
}

export type Allowances = Partial<Record<Request["account"], Allowance>>;

/** Calls to one endpoint within a few seconds. */
interface Spending {
  from: Millis;
  to: Millis;
  count: number;
  pool?: string;
}

/** What all invocations know of one installation's or token's use of GitHub. */
export interface Budget {
  pause?: { until: Millis; detail: string; strikes: number };
  allowances: Allowances;
  spent: Record<string, Spending[]>;
  /** Pools that were refused a registration, and until when each keeps its share. */
  waiting: { pool: string; until: Millis }[];
}

export interface Denial {
  detail: string;
  retryAt: Millis;
}

export const EMPTY_BUDGET: Budget = { allowances: {}, spent: {}, waiting: [] };

/** GitHub's minute, and a little for the time between our leave and the call's arrival. */
const WINDOW = 62 * SECOND;
const SPENDING_SPAN = 3 * SECOND;
/** 900 points a minute, at one for a read and five for a write. */
const READS = 900;
const WRITES = 180;
/** Registrations that a pool in a burst leaves for the others. */
const HEADROOM = 6;
const SHARE_RETRY = 10 * SECOND;
/** A pool that is being served at last keeps its share, or the others would race it for the rest. */
const STILL_DRAWING = 5 * SECOND;
/** The part of a primary limit that each priority leaves for those before it. */
export const FLOORS: Record<Priority, number> = { launch: 0.005, upkeep: 0.1, recovery: 0.25, routine: 0.5 };

/** Gives or refuses leave to each request in turn, and books those that may go. */
export function admit(
  known: Budget,
  requests: readonly Request[],
  now: Millis,
): { budget: Budget; denials: (Denial | undefined)[] } {
  const recent = Object.entries(known.spent).map(
    ([route, spendings]) => [route, spendings.filter(({ to }) => now - to < WINDOW)] as const,
  );
  const budget: Budget = {
    ...known,
    spent: Object.fromEntries(recent.filter(([, spendings]) => spendings.length > 0)),
    waiting: known.waiting.filter(({ until }) => now < until),
  };

  const denials = requests.map((request) => {
    const { route, pool } = request;
    const denial =
      paused(budget, now) ?? overPrimary(budget, request, now) ?? overSecondary(budget, request, now);
    if (pool !== undefined) {
      const others = budget.waiting.filter((waiter) => waiter.pool !== pool);
      const waits = denial !== undefined || others.length < budget.waiting.length;
      const until = now + (denial ? WINDOW + SHARE_RETRY : STILL_DRAWING);
      budget.waiting = waits ? [...others, { pool, until }] : others;
    }
    if (!denial) budget.spent[route] = withCall(budget.spent[route] ?? [], pool, now);
    return denial;
  });
  return { budget, denials };
}

function paused({ pause }: Budget, now: Millis): Denial | undefined {
  return pause && now < pause.until
    ? { detail: `it asked for a pause until ${iso(pause.until)}: ${pause.detail}`, retryAt: pause.until }
    : undefined;
}

function overPrimary(
  { allowances }: Budget,
  { account, priority }: Request,
  now: Millis,
): Denial | undefined {
  const allowance = allowances[account];
  if (!allowance || now >= allowance.resetAt || allowance.remaining > allowance.limit * FLOORS[priority])
    return undefined;
  const { remaining, limit, resetAt } = allowance;
  return {
    detail: `${remaining} of ${limit} requests are left until ${iso(resetAt)}, and are kept for more urgent work`,
    retryAt: resetAt,
  };
}

function overSecondary(
  { spent, waiting }: Budget,
  { route, pool }: Request,
  now: Millis,
): Denial | undefined {
  const spendings = spent[route] ?? [];
  const total = (some: Spending[]): number => some.reduce((sum, { count }) => sum + count, 0);
  const limit = route.startsWith("GET") ? READS : WRITES;
  const own = pool === undefined ? 0 : total(spendings.filter((spending) => spending.pool === pool));
  const freedAt = Math.min(now, ...spendings.map(({ to }) => to)) + WINDOW;
  const detail = `GitHub allows ${limit} such calls a minute`;
  if (total(spendings) >= (own < HEADROOM ? limit : limit - HEADROOM)) return { detail, retryAt: freedAt };

  const rivals = waiting.filter((waiter) => waiter.pool !== pool).length;
  return own >= limit / (rivals + 1)
    ? { detail: `${detail}, and other pools are waiting`, retryAt: Math.min(freedAt, now + SHARE_RETRY) }
    : undefined;
}

function withCall(spendings: Spending[], pool: string | undefined, now: Millis): Spending[] {
  const open = spendings.find((spending) => spending.pool === pool && now - spending.from < SPENDING_SPAN);
  const others = spendings.filter((spending) => spending !== open);
  return [
    ...others,
    { from: open?.from ?? now, to: Math.max(now, open?.to ?? now), count: (open?.count ?? 0) + 1, pool },
  ];
}

/** Replies come in any order, so the later period wins, and within one the lower count. */
export function mergeAllowances(known: Allowances, news: Allowances): Allowances {
  const fresher = (a: Allowance | undefined, b: Allowance | undefined): Allowance | undefined =>
    !a || (b && (b.resetAt - a.resetAt || a.remaining - b.remaining) > 0) ? b : a;
  const registration = fresher(known.registration, news.registration);
  const installation = fresher(known.installation, news.installation);
  const shared =
    registration?.resource === installation?.resource ? fresher(registration, installation) : undefined;
  return {
    app: fresher(known.app, news.app),
    registration: shared ?? registration,
    installation: shared ?? installation,
  };
}

/** With no time given, GitHub wants a minute's pause, and a longer one each time that it has to ask again. */
export function withPause(
  budget: Budget,
  askedUntil: Millis | undefined,
  detail: string,
  now: Millis,
): Budget {
  const { pause } = budget;
  if (pause && now < pause.until)
    return { ...budget, pause: { ...pause, until: Math.max(pause.until, askedUntil ?? 0) } };
  const strikes = pause && now - pause.until < 2 * MINUTE ? pause.strikes + 1 : 1;
  return {
    ...budget,
    pause: { until: askedUntil ?? now + doubling(MINUTE, strikes, 15 * MINUTE), detail, strikes },
  };
}
