import type { Pool } from "../../core/model/pool.ts";
import type { ScaleSet } from "../../core/model/scale-set.ts";
import { itemKeys } from "../../ledger/item-keys.ts";
import type { ItemKey } from "../../ledger/kinds/kind.ts";
import type { Ledger, Stored } from "../../ledger/ledger.ts";

export class SetTakenOver extends Error {
  override readonly name = "SetTakenOver";
}

/** One listener's hold on a scale set's item. It remembers the value, so a failed write or a lost table loses no session. */
export class SetRecord {
  value: ScaleSet;
  private readonly itemKey: ItemKey<ScaleSet>;
  private stored: Stored<ScaleSet> | undefined;
  private holds = false;

  constructor(
    private readonly ledger: Ledger,
    { name, target: { scope } }: Pool,
    private readonly listener: string,
  ) {
    this.itemKey = itemKeys.scaleSet(name, scope);
    this.value = { scope, listener };
  }

  /** Takes over from the listener before, and goes on from what that one stored. If it holds the set, only checks that. */
  async claim(): Promise<void> {
    if (this.holds) {
      this.stored = undefined;
      return this.save({});
    }
    const { listener } = this;
    this.stored = await this.ledger.update(this.itemKey, (known) => ({ ...(known ?? this.value), listener }));
    this.value = this.stored ?? this.value;
    this.holds = true;
  }

  /** Throws `SetTakenOver` if another listener has claimed the set. */
  async save(changes: Partial<ScaleSet>): Promise<void> {
    this.value = { ...this.value, ...changes };
    this.stored = await this.ledger.update(
      this.itemKey,
      (known) => (!known?.listener || known.listener === this.listener ? this.value : undefined),
      this.stored,
    );
    this.holds = this.stored?.listener === this.listener;
    if (!this.holds) throw new SetTakenOver();
  }
}
