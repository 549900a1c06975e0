import type { Orders } from "../core/orders.ts";
import type { Bounds } from "../core/pool.ts";
import { newState } from "../core/snapshot.ts";
import type { Millis } from "../core/time.ts";
import { UserError } from "../errors.ts";
import { slots } from "../ledger/slots.ts";
import { poolStatus, requirePool } from "./status.ts";
import type { Target } from "./target.ts";

export async function signature({ backplane, clock }: Target): Promise<{ at: Millis; by: string }> {
  return { by: await backplane.who(), at: clock.now() };
}

/** Stores orders beside the pool's others, and wakes it. */
export async function order(
  { ledger, backplane, clock }: Target,
  pool: string,
  orders: Orders,
): Promise<void> {
  await ledger.update(slots.state(pool), (state = newState(clock.now())) => ({
    ...state,
    orders: { ...state.orders, ...orders },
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

export async function override(
  target: Target,
  pool: string,
  bounds: Bounds,
  length: Millis,
): Promise<NonNullable<Orders["override"]>> {
  await requirePool(target, pool);
  const { minRunners, maxRunners } = bounds;
  if (minRunners === undefined && maxRunners === undefined)
    throw new UserError("Give --min or --max, or both. --clear ends an override.");
  const most =
    maxRunners ?? (await target.inspect("overview")).pools.find(({ name }) => name === pool)?.maxRunners;
  if ((minRunners ?? 0) > (most ?? Infinity))
    throw new UserError(
      `--min ${minRunners} is above the maximum of ${most}. Lower it, or raise the maximum with --max.`,
    );
  const signed = await signature(target);
  const given = { ...signed, minRunners, maxRunners, until: signed.at + length };
  await order(target, pool, { override: given });
  return given;
}

export async function clearOverride(target: Target, pool: string): Promise<void> {
  await requirePool(target, pool);
  await order(target, pool, { override: undefined });
}
