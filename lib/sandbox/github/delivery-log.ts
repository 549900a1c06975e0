import { DAY, type Millis } from "../../core/util/time.ts";
import type { JobEvent } from "./bodies/webhook.ts";
import type { Quirks } from "./types.ts";

/** One try at delivering an event. The payload is not kept, since the event can render it again. */
export interface Attempt {
  readonly id: number;
  readonly event: JobEvent;
  readonly at: Millis;
  readonly duration: Millis;
  readonly redelivery: boolean;
  readonly statusCode: number;
}

export const TIMED_OUT = 0;
const KEPT_FOR = 3 * DAY;
const PRUNE_BATCH = 1000;

/** Attempts in order of id, which is also the order of time. */
export class DeliveryLog {
  private readonly attempts: Attempt[] = [];

  constructor(private readonly now: () => Millis) {}

  add(attempt: Attempt): void {
    this.attempts.push(attempt);
    const marker = this.attempts[PRUNE_BATCH];
    if (marker && !this.isKept(marker)) this.attempts.splice(0, this.firstKept());
  }

  withId(id: number): Attempt | undefined {
    const attempt = this.attempts[this.firstWhere((candidate) => candidate.id >= id)];
    return attempt?.id === id && this.isKept(attempt) ? attempt : undefined;
  }

  /** Up to `count` attempts, from the one with id `from` on. */
  read(order: Quirks["deliveryOrder"], from: number | undefined, count: number): Attempt[] {
    if (order === "oldest-first") {
      const start = this.firstWhere((attempt) => this.isKept(attempt) && attempt.id >= (from ?? 0));
      return this.attempts.slice(start, start + count);
    }
    const end = this.firstWhere((attempt) => attempt.id > (from ?? Infinity));
    return this.attempts.slice(Math.max(this.firstKept(), end - count), end).reverse();
  }

  private isKept(attempt: Attempt): boolean {
    return this.now() - attempt.at < KEPT_FOR;
  }

  private firstKept(): number {
    return this.firstWhere((attempt) => this.isKept(attempt));
  }

  private firstWhere(holds: (attempt: Attempt) => boolean): number {
    let low = 0;
    let high = this.attempts.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      const attempt = this.attempts[middle];
      if (attempt && holds(attempt)) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
