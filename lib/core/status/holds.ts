import type { Agenda } from "../model/actions.ts";
import { inWords } from "../model/causes.ts";
import { partsOf } from "../failures/circuits.ts";
import { duringOutage, outagesAt } from "../observed/outages.ts";
import type { Census, Sizing } from "../scaling/sizing.ts";
import type { Lane, Snapshot } from "../model/snapshot.ts";
import { count } from "../util/text.ts";

/** Routine checks can wait without holding anything back. */
const LANE_WORDS: Record<Exclude<Lane, "routine">, string> = {
  "pod-creation": "Cannot create pods",
  registration: "Cannot register runners",
  "spare-registration": "Cannot register spare runners",
  withdrawal: "Cannot withdraw runners from nodes that are going",
  cluster: "Cannot read, change or delete pods",
  reruns: "Cannot re-run lost jobs",
  sweep: "Cannot delete the job pods of runners that have ended",
  github: "Cannot check or remove runners and jobs",
};

/** Says what holds the pool back from outside. */
export function reportObstacles({ state, surroundings, home }: Snapshot, agenda: Agenda): void {
  const closed = Object.entries(state.obstacles).map(([key, obstacle]) => ({ ...partsOf(key), obstacle }));
  for (const [name, words] of Object.entries(LANE_WORDS)) {
    for (const { place, obstacle } of closed.filter(({ lane }) => lane === name)) {
      const where = place === undefined ? "" : ` in ${place}`;
      if (obstacle)
        agenda.hold(obstacle.cause, `${words}${where}: ${inWords(obstacle)}. Rollcall keeps trying.`);
    }
  }
  if (surroundings.slowListings) {
    agenda.hold(
      "slow-listing",
      `The audit cannot list all of ${surroundings.slowListings.join(", or of ")}. It reads the pool's own by name, and may notice changes late.`,
    );
  }
  for (const outage of home ? outagesAt(surroundings.outages, home) : surroundings.outages) {
    if (duringOutage([outage], outage.system, agenda.now)) {
      agenda.hold(
        outage.cause,
        `The audit cannot see the runners: ${inWords(outage)}. No runner is timed out meanwhile.`,
      );
    }
  }
}

/** Says why jobs wait although the pool is doing all that it may. */
export function reportShortfall(census: Census, { pool, demand, allowance }: Sizing, agenda: Agenda): void {
  const unserved = census.busy + demand.queued - census.wanted;
  if (demand.queued > 0 && unserved > 0) {
    const limit =
      census.wanted === pool.maxRunners
        ? `maxRunners (${pool.maxRunners})`
        : `its share of the cap (${allowance?.runners})`;
    agenda.hold(
      "at-maximum",
      `The pool is at ${limit}: no runner yet for ${count(Math.min(unserved, demand.queued), "job")}.`,
    );
  } else if (allowance && census.wanted < census.desired) {
    agenda.hold(
      "capped",
      `The cap across pools leaves it ${count(census.desired - census.wanted, "spare")} short. Jobs come first, and spares return as places free up.`,
    );
  }

  const troubles = census.supply.flatMap(({ pod }) => pod?.trouble ?? []);
  for (const [cause, example] of new Map(troubles.map((trouble) => [trouble.cause, trouble]))) {
    const runners = count(troubles.filter((trouble) => trouble.cause === cause).length, "runner");
    agenda.hold(cause, `${runners} cannot start: ${inWords(example)}.`);
  }
}
