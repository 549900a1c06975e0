import { countPhases } from "../model/phase.ts";
import type { Pool } from "../model/pool.ts";
import type { UtilisationTarget } from "../model/pool-state.ts";
import type { Runner } from "../model/runner.ts";
import { MINUTE, type Millis } from "../util/time.ts";

const STEP = MINUTE;

/** One step a minute at most. Undefined while the pool's minimum and its jobs decide alone. */
export function nextUtilisationTarget(
  { utilisation, minRunners, maxRunners = Infinity }: Pool,
  known: UtilisationTarget | undefined,
  live: readonly Runner[],
  now: Millis,
): UtilisationTarget | undefined {
  if (!utilisation) return undefined;
  if (known && now < known.steppedAt + STEP) return known;
  const { scaleUpAdjustment: up, scaleDownAdjustment: down } = utilisation;
  const share = live.length === 0 ? 0 : countPhases(live).busy / live.length;

  if (share >= utilisation.scaleUpThreshold) {
    // From the runners that there are, so that a pool which cannot launch does not wish for ever more.
    const grown = up === undefined ? Math.ceil(live.length * utilisation.scaleUpFactor) : live.length + up;
    return { size: Math.min(maxRunners, Math.max(grown, known?.size ?? 0)), steppedAt: now, grewAt: now };
  }
  if (!known || share >= utilisation.scaleDownThreshold || now < known.grewAt + utilisation.scaleDownDelay)
    return known;
  const size = down === undefined ? Math.floor(known.size * utilisation.scaleDownFactor) : known.size - down;
  return size > minRunners ? { ...known, size, steppedAt: now } : undefined;
}
