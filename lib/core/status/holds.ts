import { partsOf } from "../failures/circuits.ts";
import type { Agenda } from "../model/actions.ts";
import { inWords } from "../model/causes.ts";
import type { Circuit, Snapshot } from "../model/snapshot.ts";
import { duringOutage, outagesAt } from "../observed/outages.ts";
import type { RunnerCounts, Sizing } from "../scaling/sizing.ts";
import { count } from "../util/text.ts";

/** Routine checks can wait without holding anything back. */
const CIRCUIT_WORDS: Record<Exclude<Circuit, "routine">, string> = {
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
export function reportDependencies({ state, health, target }: Snapshot, agenda: Agenda): void {
  const closed = Object.entries(state.openCircuits).map(([key, openCircuit]) => ({
    ...partsOf(key),
    openCircuit,
  }));
  for (const [name, words] of Object.entries(CIRCUIT_WORDS)) {
    for (const { place, openCircuit } of closed.filter(({ circuit }) => circuit === name)) {
      const where = place === undefined ? "" : ` in ${place}`;
      if (openCircuit)
        agenda.hold(openCircuit.cause, `${words}${where}: ${inWords(openCircuit)}. Rollcall keeps trying.`);
    }
  }
  if (health.slowListings) {
    agenda.hold(
      "slow-listing",
      `The audit cannot list all of ${health.slowListings.join(", or of ")}. It reads the pool's own by name, and may notice changes late.`,
    );
  }
  for (const outage of target ? outagesAt(health.outages, target) : health.outages) {
    if (duringOutage([outage], outage.system, agenda.now)) {
      agenda.hold(
        outage.cause,
        `The audit cannot see the runners: ${inWords(outage)}. No runner is timed out meanwhile.`,
      );
    }
  }
}

/** Says why jobs wait although the pool is doing all that it may. */
export function reportShortfall(counts: RunnerCounts, { pool, demand, share }: Sizing, agenda: Agenda): void {
  const unserved = counts.busy + demand.queued - counts.wanted;
  if (demand.queued > 0 && unserved > 0) {
    const limit =
      counts.wanted === pool.maxRunners
        ? `maxRunners (${pool.maxRunners})`
        : `its share of the cap (${share?.runners})`;
    agenda.hold(
      "at-maximum",
      `The pool is at ${limit}: no runner yet for ${count(Math.min(unserved, demand.queued), "job")}.`,
    );
  } else if (share && counts.wanted < counts.desired) {
    agenda.hold(
      "capped",
      `The cap across pools leaves it ${count(counts.desired - counts.wanted, "spare")} short. Jobs come first, and spares return as places free up.`,
    );
  }

  const waitingReasons = counts.supply.flatMap(({ pod }) => pod?.waitingReason ?? []);
  for (const [cause, example] of new Map(
    waitingReasons.map((waitingReason) => [waitingReason.cause, waitingReason]),
  )) {
    const runners = count(
      waitingReasons.filter((waitingReason) => waitingReason.cause === cause).length,
      "runner",
    );
    agenda.hold(cause, `${runners} cannot start: ${inWords(example)}.`);
  }
}
