import { noteHealth, type Outage, placeOf, type System } from "../../core/observed/outages.ts";
import type { Home } from "../../core/model/pool.ts";
import type { Surroundings } from "../../core/model/snapshot.ts";
import type { Audit } from "./context.ts";
import type { Listing } from "./survey.ts";

/** The listings that one of a pool's homes depends on. */
export interface HomeListings extends Record<System, Listing<unknown>[]> {
  home: Home;
}

/** Notes which of the pool's namespaces and scopes cannot be seen, and which only in part. */
export function withHealth(
  audit: Audit,
  known: Surroundings | undefined,
  homes: readonly HomeListings[],
): Surroundings {
  const now = audit.runtime.clock.now();
  let outages: Outage[] = known?.outages ?? [];
  const slow = new Set<string>();
  for (const { home, ...listings } of homes) {
    for (const system of ["cluster", "github"] as const) {
      const answers = audit.hasAnswered(system, home);
      const failure = listings[system].find(({ failure, items }) => failure && !(items && answers))?.failure;
      const askedAt = Math.min(...listings[system].map(({ at }) => at));
      outages = noteHealth(outages, { system, place: placeOf(system, home), failure, askedAt }, now);
      for (const { shortfall } of failure ? [] : listings[system]) if (shortfall) slow.add(shortfall);
    }
  }
  return {
    ...known,
    outages: outages.toSorted((a, b) => a.from - b.from || `${a.place}`.localeCompare(`${b.place}`)),
    slowListings: slow.size > 0 ? [...slow] : undefined,
  };
}
