import type { DependencyHealth, Outage, System } from "../../core/model/health.ts";
import type { Target } from "../../core/model/pool.ts";
import { noteHealth, placeOf } from "../../core/observed/outages.ts";
import type { Audit } from "./context.ts";
import type { Listing } from "./survey.ts";

/** The listings that one of a pool's targets depends on. */
export interface TargetListings extends Record<System, Listing<unknown>[]> {
  target: Target;
}

/** Notes which of the pool's namespaces and scopes cannot be seen, and which only in part. */
export function withHealth(
  audit: Audit,
  known: DependencyHealth | undefined,
  targets: readonly TargetListings[],
): DependencyHealth {
  const now = audit.runtime.clock.now();
  let outages: Outage[] = known?.outages ?? [];
  const slow = new Set<string>();
  for (const { target, ...listings } of targets) {
    for (const system of ["cluster", "github"] as const) {
      const answers = audit.hasAnswered(system, target);
      const failure = listings[system].find(({ failure, items }) => failure && !(items && answers))?.failure;
      const askedAt = Math.min(...listings[system].map(({ at }) => at));
      outages = noteHealth(outages, { system, place: placeOf(system, target), failure, askedAt }, now);
      for (const { shortfall } of failure ? [] : listings[system]) if (shortfall) slow.add(shortfall);
    }
  }
  return {
    ...known,
    outages: outages.toSorted((a, b) => a.from - b.from || `${a.place}`.localeCompare(`${b.place}`)),
    slowListings: slow.size > 0 ? [...slow] : undefined,
  };
}
