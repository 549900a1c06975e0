import { isStanding, type Millis, SECOND } from "../../core/util/time.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { type ListenerLease, slots } from "../../ledger/item-keys.ts";
import type { Clock } from "../../runtime/runtime.ts";

export const RENEWAL = 10 * SECOND;
const LENGTH = 3 * RENEWAL;
/** Two runs of the schedule fall within this, so one of them takes over. */
const HANDOVER = 150 * SECOND;

/** One listener's turn. The schedule starts another each minute, which takes over or goes home. */
export class Shift {
  constructor(
    private readonly ledger: Ledger,
    private readonly clock: Clock,
    private readonly own: Omit<ListenerLease, "until">,
  ) {}

  /** A listener with another configuration must be relieved even if this one has nothing to watch. */
  async call(): Promise<"none" | "if-there-is-work" | "relief"> {
    const lease = await this.ledger.read(slots.listener());
    if (!this.mayTakeOver(lease)) return "none";
    const outdated =
      lease && lease.until > this.clock.now() && lease.configuration !== this.own.configuration;
    return outdated ? "relief" : "if-there-is-work";
  }

  begin(): Promise<boolean> {
    return this.write((lease) => this.mayTakeOver(lease) || this.isOurs(lease), LENGTH);
  }

  /** False once another listener has taken over. */
  renew(): Promise<boolean> {
    return this.write((lease) => !lease || this.isOurs(lease) || lease.until <= this.clock.now(), LENGTH);
  }

  async end(): Promise<void> {
    await this.write((lease) => this.isOurs(lease), 0);
  }

  private isOurs(lease: ListenerLease | undefined): boolean {
    return lease?.holder === this.own.holder;
  }

  private mayTakeOver(lease: ListenerLease | undefined): boolean {
    const now = this.clock.now();
    return (
      !lease ||
      !isStanding(lease.until, now) ||
      lease.endsAt - now < HANDOVER ||
      lease.configuration !== this.own.configuration
    );
  }

  private async write(
    allowed: (lease: ListenerLease | undefined) => boolean,
    length: Millis,
  ): Promise<boolean> {
    const lease = await this.ledger.update(slots.listener(), (known) =>
      allowed(known) ? { ...this.own, until: this.clock.now() + length } : undefined,
    );
    return this.isOurs(lease);
  }
}
