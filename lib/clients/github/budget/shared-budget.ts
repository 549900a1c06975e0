import pLimit from "p-limit";
import { brief } from "../../../core/util/text.ts";
import { doubling, type Millis } from "../../../core/util/time.ts";
import { itemKeys } from "../../../ledger/item-keys.ts";
import type { Budget, HourlyLimits } from "../../../ledger/kinds/budget.ts";
import type { Ledger } from "../../../ledger/ledger.ts";
import type { Runtime } from "../../../runtime/runtime.ts";
import { TransientError } from "../../../runtime/transient-error.ts";
import type { Reply } from "../http.ts";
import {
  type Denial,
  denialOf,
  EMPTY_BUDGET,
  isWorthStoring,
  mergeLimits,
  type Request,
  withPause,
} from "./budget.ts";
import { limitHit, rateLimitIn } from "./rate-limit.ts";
import { book, NO_CALLS } from "./recent-calls.ts";

/** GitHub allows 100 at once, over all invocations. */
const MOST_IN_FLIGHT = 20;
/** A read and a write, about. */
const ONE_BOOKING: Millis = 10;
/** The release before this one fails on a budget without these, and still runs for a while after a deploy. */
const FORMER_FIELDS = { spent: {}, waiting: [] };

interface Applicant {
  request: Request;
  resolve(): void;
  reject(error: unknown): void;
}

/** Leave to call GitHub, from the ledger items that every invocation and scope under the same limits shares. */
export class SharedBudget {
  readonly inFlight = pLimit(MOST_IN_FLIGHT);
  /** By route, for as long as a booking for it is under way. */
  private readonly applicants = new Map<string, Applicant[]>();
  /** Stored with a later booking, so that a reply costs no write of its own. */
  private heard: HourlyLimits = EMPTY_BUDGET;
  private lastSeen = EMPTY_BUDGET;

  constructor(
    private readonly ledger: Ledger,
    private readonly runtime: Pick<Runtime, "clock" | "random" | "deployment">,
    private readonly limitsKey: string,
  ) {}

  /** Throws `TransientError`, with the time to try again, if the call may not be made now. */
  spend(request: Request): Promise<void> {
    return new Promise((resolve, reject) => {
      const applicant = { request, resolve, reject };
      const queue = this.applicants.get(request.route);
      if (queue) queue.push(applicant);
      else void this.serve(request.route, [applicant]);
    });
  }

  /** If the reply asks for a pause, stores it for everyone and throws `TransientError`. */
  async heed(request: Request, reply: Reply): Promise<void> {
    const now = this.runtime.clock.now();
    this.heard = mergeLimits(this.heard, { rateLimits: { [request.account]: rateLimitIn(reply, now) } });
    const hit = limitHit(reply, now);
    if (!hit) return;
    const detail = brief(`${request.route}: ${reply.status} ${reply.message}`);
    const paused = await this.ledger.update(
      itemKeys.budget(this.limitsKey),
      (stored) => withPause(this.withHeard(stored), hit.until, detail, now),
      undefined,
      (conflicts) => this.backOff(conflicts),
    );
    this.lastSeen = paused ?? this.lastSeen;
    throw new TransientError("github-rate-limited", detail, paused?.pause?.until);
  }

  /** The percentage left of the tightest limit, as of the last call. A pause leaves none. Undefined if GitHub names no limit. */
  headroom(): number | undefined {
    const now = this.runtime.clock.now();
    const { pause, rateLimits } = this.withHeard(this.lastSeen);
    if (pause && now < pause.until) return 0;
    const shares = Object.values(rateLimits).flatMap((rateLimit) => {
      if (!rateLimit) return [];
      return now < rateLimit.resetAt ? (100 * rateLimit.remaining) / rateLimit.limit : 100;
    });
    return shares.length > 0 ? Math.min(...shares) : undefined;
  }

  /** All who apply during one write share the next. */
  private async serve(route: string, queue: Applicant[]): Promise<void> {
    this.applicants.set(route, queue);
    while (queue.length > 0) {
      const batch = queue.splice(0);
      try {
        const denials = await this.decide(
          route,
          batch.map(({ request }) => request),
        );
        for (const { request, resolve, reject } of batch) {
          const denial = denials.get(request);
          if (denial) reject(new TransientError("github-rate-limited", denial.detail, denial.retryAt));
          else resolve();
        }
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    this.applicants.delete(route);
  }

  private async decide(route: string, requests: Request[]): Promise<Map<Request, Denial | undefined>> {
    const itemKey = itemKeys.recentCalls(this.limitsKey, route);
    const denials = new Map<Request, Denial | undefined>();
    const [stored] = await Promise.all([this.ledger.read(itemKey), this.refresh()]);
    await this.ledger.update(
      itemKey,
      (known = NO_CALLS) => {
        const now = this.runtime.clock.now();
        for (const request of requests) denials.set(request, denialOf(this.lastSeen, request, now));
        const allowed = requests.filter((request) => !denials.get(request));
        const booked = book(known, allowed, now);
        for (const [index, request] of allowed.entries()) denials.set(request, booked.denials[index]);
        return allowed.length > 0 ? booked.recent : undefined;
      },
      stored ?? "absent",
      async (conflicts) => {
        await this.backOff(conflicts);
        await this.refresh();
      },
    );
    return denials;
  }

  private async refresh(): Promise<void> {
    const itemKey = itemKeys.budget(this.limitsKey);
    const stored = await this.ledger.read(itemKey);
    const known = this.withHeard(stored);
    this.lastSeen = known;
    // One try: whoever got in first has as good a count.
    if (isWorthStoring(stored ?? EMPTY_BUDGET, known)) await this.ledger.replace(itemKey, stored, known);
  }

  private withHeard(stored = EMPTY_BUDGET): Budget {
    return { ...stored, ...FORMER_FIELDS, ...mergeLimits(stored, this.heard) };
  }

  /** Every pool may have collided, and a refused write is paid for too, so the wait has room for them all. */
  private backOff(conflicts: number): Promise<void> {
    const { clock, random, deployment } = this.runtime;
    const room = Math.max(1, deployment.pools.length) * ONE_BOOKING;
    return clock.sleep(random() * doubling(room, conflicts, Math.max(room, 500)));
  }
}
