import type { PoolState } from "../../core/model/pool-state.ts";
import { newState } from "../../core/model/pool-state.ts";
import { isStanding, SECOND } from "../../core/util/time.ts";
import { itemKeys } from "../../ledger/item-keys.ts";
import type { ItemKey } from "../../ledger/kinds/kind.ts";
import type { Ledger, Stored } from "../../ledger/ledger.ts";
import type { Clock } from "../../runtime/runtime.ts";

const LENGTH = 45 * SECOND;
/** A call, and the minting of a token before it. */
const LONGEST_CALL = 25 * SECOND;

export class LeaseLost extends Error {
  override readonly name = "LeaseLost";
}

/** One reconciler's turn at a pool. It saves work; it is the rows' versions that keep two holders safe. */
export class Lease {
  private renewal: Promise<void> | undefined;

  private constructor(
    private readonly ledger: Ledger,
    private readonly clock: Clock,
    private readonly itemKey: ItemKey<PoolState>,
    private readonly holder: string,
    public state: Stored<PoolState>,
  ) {}

  /** If the lease is taken, marks the pool dirty so that its holder makes another pass. */
  static async acquire(
    ledger: Ledger,
    clock: Clock,
    pool: string,
    holder: string,
    mayBeNew: boolean,
  ): Promise<Lease | undefined> {
    const itemKey = itemKeys.state(pool);
    const state = await ledger.update(itemKey, (known) => {
      const now = clock.now();
      if (!known && !mayBeNew) return undefined;
      if (known?.lease && known.lease.holder !== holder && isStanding(known.lease.until, now))
        return { ...known, dirty: true };

      return { ...(known ?? newState(now)), lease: { holder, until: now + LENGTH }, dirty: false };
    });
    return state?.lease?.holder === holder ? new Lease(ledger, clock, itemKey, holder, state) : undefined;
  }

  /** Resolves when the lease will outlast one more outside call. */
  async cover(length = LONGEST_CALL): Promise<void> {
    if ((this.state.lease?.until ?? 0) - this.clock.now() >= length) return;
    this.renewal ??= this.write((state) => ({ ...state, lease: this.renewed() })).finally(() => {
      this.renewal = undefined;
    });
    await this.renewal;
  }

  /** Stores what a pass has to keep, and releases the lease unless the pool is dirty or work is left. True if it is kept. */
  async endPass(changes: Partial<PoolState>, workLeft = false): Promise<boolean> {
    let dirty = workLeft;
    await this.write((state) => {
      // Once seen it stays seen: this may be a retry of a write that had already cleared it.
      dirty ||= state.dirty === true;
      return { ...state, ...changes, dirty: false, lease: dirty ? this.renewed() : undefined };
    });
    return dirty;
  }

  /** Releases the lease with work left over, which the next wake takes up. */
  abandon(changes: Partial<PoolState>): Promise<void> {
    return this.write((state) => ({ ...state, ...changes, lease: undefined }));
  }

  private renewed(): PoolState["lease"] {
    return { holder: this.holder, until: this.clock.now() + LENGTH };
  }

  private async write(change: (state: PoolState) => PoolState): Promise<void> {
    let held = false;
    const state = await this.ledger.update(
      this.itemKey,
      (known) => {
        held = known?.lease?.holder === this.holder;
        return known && held ? change(known) : undefined;
      },
      this.state,
    );
    if (!state || !held) throw new LeaseLost("another reconciler has taken the pool");
    this.state = state;
  }
}
