import type { Bounds } from "./pool.ts";
import type { Millis } from "./time.ts";

interface Signed {
  at: Millis;
  by: string;
}

/** What an operator has asked of a pool. Only the command line writes these. */
export interface Orders {
  /** Clears the faults up to its time. */
  reset?: Signed;
  override?: Signed & Bounds & { until: Millis };
  /** One more spare, to see whether a runner comes online. */
  smoke?: Signed & { until: Millis };
  uninstall?: Signed & { installation: string };
}

/** The table outlives its stack, and a new one must not obey what was meant for the old. */
export function standingOrders(
  orders: Orders | undefined,
  installation: string | undefined,
  now: Millis,
): Orders {
  const { reset, override, smoke, uninstall } = orders ?? {};
  return {
    reset,
    override: override && now < override.until ? override : undefined,
    smoke: smoke && now < smoke.until ? smoke : undefined,
    uninstall: uninstall && uninstall.installation === installation ? uninstall : undefined,
  };
}
