import { flawsInWords, isRecent, MALFORMED_HOLD } from "../../core/status/malformed.ts";
import { type Orders, standingOrders } from "../../core/model/overrides.ts";
import type { Hold, PoolState } from "../../core/model/snapshot.ts";
import { ofLastDay, type Tally } from "../../core/status/interruptions.ts";
import { iso, MINUTE, type Millis } from "../../core/util/time.ts";
import { UserError } from "../../runtime/user-error.ts";
import { loadPoolEntries } from "../../ledger/partition.ts";
import { NewerSchema } from "../../ledger/reading.ts";
import { SET_ASIDE, setAsideKind } from "../../ledger/set-aside.ts";
import { slots } from "../../ledger/item-keys.ts";
import type { Target } from "../backend/backend.ts";

/** The audit wakes every pool each minute. */
export const STALE_AFTER = 3 * MINUTE;

export interface PoolStatus extends Partial<Tally> {
  name: string;
  paused: boolean;
  /** In the last 24 hours, by cause. */
  interruptions: Record<string, number>;
  holds: Hold[];
  override?: Orders["override"];
}

export interface Status {
  at: Millis;
  pools: PoolStatus[];
  /** What concerns no one pool. */
  notes?: string[];
}

export async function poolNames({ ledger }: Target): Promise<string[]> {
  return (await loadPoolEntries(ledger)).map(({ name }) => name);
}

export async function requirePool(target: Target, pool: string): Promise<void> {
  const names = await poolNames(target);
  if (names.includes(pool)) return;
  const known =
    names.length > 0
      ? `Its pools are ${names.join(", ")}.`
      : "A new pool appears within a minute of its deploy.";
  throw new UserError(`The deployment has no pool named ${pool}. ${known}`);
}

/** Reads one item for each pool, however many runners it has. */
export async function readStatus(target: Target): Promise<Status> {
  const pools = await Promise.all((await poolNames(target)).map((name) => poolStatus(target, name)));
  const at = target.clock.now();
  const setAside = (await target.ledger.list(SET_ASIDE, setAsideKind)).filter((item) => isRecent(item, at));
  return { at, pools, notes: setAside.length > 0 ? [flawsInWords(setAside, "set aside")] : undefined };
}

async function stateOf({ ledger }: Target, name: string): Promise<{ state?: PoolState; unread?: Hold }> {
  try {
    const { value, malformed } = (await ledger.find(slots.state(name))) ?? {};
    return {
      state: value,
      unread: malformed && { code: MALFORMED_HOLD, message: flawsInWords([malformed], "ignored") },
    };
  } catch (error) {
    if (!(error instanceof NewerSchema)) throw error;
    return { unread: { code: "newer-schema", message: error.message } };
  }
}

export async function poolStatus(target: Target, name: string): Promise<PoolStatus> {
  const { state, unread } = await stateOf(target, name);
  const now = target.clock.now();
  const interruptions: Record<string, number> = {};
  for (const { cause, count } of ofLastDay(state?.interruptions, now))
    interruptions[cause] = (interruptions[cause] ?? 0) + count;
  const holds = unread ? [unread] : [...(state?.holds ?? [])];
  if (state?.tally && now - state.tally.at > STALE_AFTER) {
    const message = `The pool has not been reconciled since ${iso(state.tally.at)}, so these figures are old. Run rollcall doctor.`;
    holds.unshift({ code: "not-reconciled", message });
  }
  const { override } = standingOrders(state?.orders, undefined, now);
  return {
    name,
    ...state?.tally,
    paused: state?.limit.pausedSince !== undefined,
    interruptions,
    holds,
    override,
  };
}
