import type { Pool } from "../core/pool.ts";
import type { ScaleSet } from "../core/scale-set.ts";
import type { Ledger, Slot, Stored } from "../ledger/ledger.ts";
import { slots } from "../ledger/slots.ts";

export class Relieved extends Error {
  override readonly name = "Relieved";
}

/** One listener's hold on a scale set's item. It remembers the value, so a failed write or a lost table loses no session. */
export class SetRecord {
  value: ScaleSet;
  private readonly slot: Slot<ScaleSet>;
  private stored: Stored<ScaleSet> | undefined;

  constructor(
    private readonly ledger: Ledger,
    { name, home: { scope } }: Pool,
    private readonly listener: string,
  ) {
    this.slot = slots.scaleSet(name, scope);
    this.value = { scope, listener };
  }

  /** Relieves the listener before, and goes on from what that one stored. */
  async claim(): Promise<void> {
    const { listener } = this;
    this.stored = await this.ledger.update(this.slot, (known) =>
      known && known.listener !== listener ? { ...known, listener } : this.value,
    );
    this.value = this.stored ?? this.value;
  }

  /** Throws `Relieved` if another listener has claimed the set. */
  async save(changes: Partial<ScaleSet>): Promise<void> {
    this.value = { ...this.value, ...changes };
    this.stored = await this.ledger.update(
      this.slot,
      (known) => (!known || known.listener === this.listener ? this.value : undefined),
      this.stored,
    );
    if (this.stored?.listener !== this.listener) throw new Relieved();
  }
}
