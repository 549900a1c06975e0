import type { Agenda } from "./agenda.ts";
import type { Demand } from "./demand.ts";
import { hadJob, isIdle, type Runner } from "./runner.ts";
import { MINUTE } from "./time.ts";

/** A runner that has just come online may be about to get the job that it was started for. */
const SETTLED_IDLE = MINUTE;
/** Should something in the cluster strip the marks, they are not put back more often than this. */
export const SHIELD_PACE = 5 * MINUTE;

export interface Earmarks {
  /** The runners that are likely to get the queued jobs. */
  runners: ReadonlySet<string>;
  /** Queued jobs that no runner is there for yet. */
  unserved: number;
}

export function earmark(supply: readonly Runner[], { queued }: Demand): Earmarks {
  const free = supply
    .filter((runner) => !hadJob(runner))
    .sort(
      (a, b) =>
        Number(isIdle(b)) - Number(isIdle(a)) ||
        Number(isShielded(b)) - Number(isShielded(a)) ||
        a.launchedAt - b.launchedAt,
    );
  return {
    runners: new Set(free.slice(0, queued).map(({ name }) => name)),
    unserved: Math.max(0, queued - free.length),
  };
}

function isShielded({ pod }: Runner): boolean {
  return pod?.shielded === true;
}

/** Autoscalers must leave a runner that has a job or is starting for one, and may move any other. */
export function tendShield(runner: Runner, earmarks: Earmarks, demand: Demand, agenda: Agenda): void {
  const { name, launch, registration, shieldSent } = runner;
  if (launch.stage === "planned") return;
  // Of the idle runners there is no telling which will get a job, so each is shielded once it has one.
  const needed = hadJob(runner) || (earmarks.runners.has(name) && !isIdle(runner));
  const spare =
    isIdle(runner) &&
    demand.queued + demand.unsure === 0 &&
    agenda.now - (registration?.since ?? 0) >= SETTLED_IDLE;
  if (isShielded(runner) ? !spare : !needed) return;
  if (shieldSent?.shielded === needed && agenda.now - shieldSent.at < SHIELD_PACE) return;
  agenda.add({ kind: "shield", runner: name, shielded: needed });
}
