import { AUDIT_INTERVAL, AUDIT_OVERDUE } from "../../core/model/timings.ts";
import { isStanding, type Millis, SECOND } from "../../core/util/time.ts";
import { itemKeys } from "../../ledger/item-keys.ts";
import type { ListenerItem } from "../../ledger/kinds/shared.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import type { Clock } from "../../runtime/runtime.ts";

export const RENEWAL = 10 * SECOND;
const LENGTH = 3 * RENEWAL;
/** Two runs of the schedule fall within this, so one of them takes over. */
const HANDOVER = AUDIT_INTERVAL + AUDIT_OVERDUE;

/** One listener's turn. The schedule starts another each minute, which takes over or exits. */
export class ListenerLease {
  constructor(
    private readonly ledger: Ledger,
    private readonly clock: Clock,
    private readonly own: Omit<ListenerItem, "until">,
  ) {}

  /** A listener with another configuration must be replaced even if this one has nothing to watch. */
  async call(): Promise<"none" | "if-there-is-work" | "takeover"> {
    const lease = await this.ledger.read(itemKeys.listener());
    if (!this.mayTakeOver(lease)) return "none";
    const outdated =
      lease && lease.until > this.clock.now() && lease.configuration !== this.own.configuration;
    return outdated ? "takeover" : "if-there-is-work";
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

  private isOurs(lease: ListenerItem | undefined): boolean {
    return lease?.holder === this.own.holder;
  }

  private mayTakeOver(lease: ListenerItem | undefined): boolean {
    const now = this.clock.now();
    return (
      !lease ||
      !isStanding(lease.until, now) ||
      lease.endsAt - now < HANDOVER ||
      lease.configuration !== this.own.configuration
    );
  }

  private async write(
    allowed: (lease: ListenerItem | undefined) => boolean,
    length: Millis,
  ): Promise<boolean> {
    const lease = await this.ledger.update(itemKeys.listener(), (known) =>
      allowed(known) ? { ...this.own, until: this.clock.now() + length } : undefined,
    );
    return this.isOurs(lease);
  }
}
