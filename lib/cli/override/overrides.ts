import { type Orders, type Override, standingOrders } from "../../core/model/overrides.ts";
import type { Bounds } from "../../core/model/pool.ts";
import { inForce } from "../../core/scaling/schedule.ts";
import { newState } from "../../core/model/snapshot.ts";
import { iso, type Millis } from "../../core/util/time.ts";
import { UserError } from "../../runtime/user-error.ts";
import { slots } from "../../ledger/item-keys.ts";
import { poolStatus, requirePool } from "../status/status.ts";
import type { Target } from "../backend/backend.ts";

export async function signature({ backplane, clock }: Target): Promise<{ at: Millis; by: string }> {
  return { by: await backplane.who(), at: clock.now() };
}

/** Stores orders beside the pool's others, and wakes it. */
export async function order(
  { ledger, backplane, clock }: Target,
  pool: string,
  orders: Orders | ((earlier: Orders | undefined) => Orders),
): Promise<void> {
  await ledger.update(slots.state(pool), (state = newState(clock.now())) => ({
    ...state,
    orders: { ...state.orders, ...(typeof orders === "function" ? orders(state.orders) : orders) },
  }));
  await backplane.wake(pool);
}

/** Returns how many faults stood. */
export async function reset(target: Target, pool: string): Promise<number> {
  await requirePool(target, pool);
  const { standingFaults = 0, faults = [] } = await poolStatus(target, pool);
  const signed = await signature(target);
  // This machine's clock may be behind the functions'.
  await order(target, pool, { reset: { ...signed, at: Math.max(signed.at, ...faults.map(({ at }) => at)) } });
  return standingFaults;
}

/** Replaces the last override, but for a maximum that it does not name: that may be someone's emergency stop. */
export async function override(
  target: Target,
  pool: string,
  { minRunners, maxRunners }: Bounds,
  length: Millis,
): Promise<Override> {
  await requirePool(target, pool);
  if (minRunners === undefined && maxRunners === undefined)
    throw new UserError("Give --min or --max, or both. --clear ends an override.");
  const usual =
    maxRunners ?? (await target.inspect("overview")).pools.find(({ name }) => name === pool)?.maxRunners;
  const signed = await signature(target);
  const given: Override = { ...signed, minRunners, maxRunners, until: signed.at + length };
  await order(target, pool, (earlier) => {
    const standing = standingOrders(earlier, undefined, signed.at).override;
    const kept = maxRunners === undefined && standing ? maximumOf(standing) : undefined;
    const most = kept?.maxRunners ?? usual ?? Infinity;
    if ((minRunners ?? 0) > most) {
      const whose = kept ? `, which ${kept.by} set until ${iso(kept.until)}` : "";
      throw new UserError(
        `--min ${minRunners} is above the maximum of ${most}${whose}. Lower it, or raise the maximum with --max.`,
      );
    }
    given.kept = kept;
    return { override: given };
  });
  return { ...given, maxRunners: maxRunners ?? given.kept?.maxRunners };
}

function maximumOf({ at, by, until, maxRunners, kept }: Override): Override["kept"] {
  return kept ?? (maxRunners === undefined ? undefined : { at, by, until, maxRunners });
}

/** Says so if the minimums now in force, overrides included, do not fit under the cap across pools. */
export async function minimumsPastCap(target: Target): Promise<string | undefined> {
  const { maxRunners: cap, pools } = await target.inspect("overview");
  if (cap === undefined) return undefined;
  const minimums = await Promise.all(
    pools.map(async (pool) => {
      const { override } = await poolStatus(target, pool.name);
      return inForce(pool, target.clock.now(), { override }).minRunners;
    }),
  );
  const total = minimums.reduce((sum, each) => sum + each, 0);
  return total > cap
    ? `The pools' minimums now come to ${total}, past the cap of ${cap} across pools. No override lifts that, so some pools will stay below their minimum.`
    : undefined;
}

export async function clearOverride(target: Target, pool: string): Promise<void> {
  await requirePool(target, pool);
  await order(target, pool, { override: undefined });
}
