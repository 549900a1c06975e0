import pLimit from "p-limit";
import {
  type Allowances,
  admit,
  type Budget,
  type Denial,
  EMPTY_BUDGET,
  mergeAllowances,
  type Request,
  withPause,
} from "../core/budget.ts";
import { brief } from "../core/text.ts";
import { type Ledger, type Slot, type Stored, standBack } from "../ledger/ledger.ts";
import { slots } from "../ledger/slots.ts";
import { Obstructed } from "../obstructed.ts";
import type { Runtime } from "../runtime.ts";
import type { Reply } from "./http.ts";
import { allowanceIn, limitHit } from "./rate-limit.ts";

/** GitHub allows 100 at once, over all invocations. */
const MOST_IN_FLIGHT = 20;

interface Applicant {
  request: Request;
  resolve(): void;
  reject(error: unknown): void;
}

/** Leave to call GitHub, from one ledger item that every invocation and scope under the same limits books its calls in. */
export class SharedBudget {
  readonly inFlight = pLimit(MOST_IN_FLIGHT);
  private readonly slot: Slot<Budget>;
  private readonly applicants: Applicant[] = [];
  private booking = false;
  /** Stored with the next booking, so that a reply costs no write of its own. */
  private allowances: Allowances = {};
  private lastSeen = EMPTY_BUDGET;
  /** Saves the read before a booking, unless another invocation has booked since. */
  private lastStored: Stored<Budget> | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly runtime: Pick<Runtime, "clock" | "random">,
    limitsKey: string,
  ) {
    this.slot = slots.budget(limitsKey);
  }

  /** Throws `Obstructed`, with the time to try again, if the call may not be made now. */
  spend(request: Request): Promise<void> {
    return new Promise((resolve, reject) => {
      this.applicants.push({ request, resolve, reject });
      if (!this.booking) void this.book();
    });
  }

  /** If the reply asks for a pause, stores it for everyone and throws `Obstructed`. */
  async heed(request: Request, reply: Reply): Promise<void> {
    const now = this.runtime.clock.now();
    this.allowances = mergeAllowances(this.allowances, { [request.account]: allowanceIn(reply, now) });
    const hit = limitHit(reply, now);
    if (!hit) return;
    const detail = brief(`${request.route}: ${reply.status} ${reply.message}`);
    const budget = await this.update((known) => withPause(known, hit.until, detail, now));
    throw new Obstructed("github-rate-limited", detail, budget?.pause?.until);
  }

  /** The percentage left of the tightest limit, as of the last call. A pause leaves none. Undefined if GitHub names no limit. */
  headroom(): number | undefined {
    const now = this.runtime.clock.now();
    const { pause, allowances } = this.lastSeen;
    if (pause && now < pause.until) return 0;
    const shares = Object.values(mergeAllowances(allowances, this.allowances)).flatMap((allowance) => {
      if (!allowance) return [];
      return now < allowance.resetAt ? (100 * allowance.remaining) / allowance.limit : 100;
    });
    return shares.length > 0 ? Math.min(...shares) : undefined;
  }

  /** All who apply during one write share the next. */
  private async book(): Promise<void> {
    this.booking = true;
    while (this.applicants.length > 0) {
      const batch = this.applicants.splice(0);
      try {
        const denials = await this.decide(batch.map(({ request }) => request));
        for (const [index, { resolve, reject }] of batch.entries()) {
          const denial = denials[index];
          if (denial) reject(new Obstructed("github-rate-limited", denial.detail, denial.retryAt));
          else resolve();
        }
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    this.booking = false;
  }

  private async decide(requests: Request[]): Promise<(Denial | undefined)[]> {
    let denials: (Denial | undefined)[] = [];
    await this.update((known) => {
      const allowances = mergeAllowances(known.allowances, this.allowances);
      const decision = admit({ ...known, allowances }, requests, this.runtime.clock.now());
      denials = decision.denials;
      return decision.budget;
    });
    return denials;
  }

  private async update(change: (budget: Budget) => Budget): Promise<Budget | undefined> {
    const remember = (known = EMPTY_BUDGET): Budget => {
      this.lastSeen = change(known);
      return this.lastSeen;
    };
    this.lastStored = await this.ledger.update(this.slot, remember, this.lastStored, standBack(this.runtime));
    return this.lastStored;
  }
}
