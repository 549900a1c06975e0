import type { Agenda } from "./agenda.ts";
import type { Job } from "./job.ts";
import type { Runner } from "./runner.ts";
import { type Millis, SECOND } from "./time.ts";

/** An idle runner gets a queued job in seconds, so after this the job has probably moved on unheard. */
export const SUSPICION = 30 * SECOND;
export const CHECKS_PER_PLAN = 25;

/** A runner that shows as busy with no word of its job has probably taken a queued one. Those are read first. */
export function perhapsTaken(
  queued: Job[],
  runners: readonly Runner[],
  agenda: Agenda,
): { suspects: Job[]; taken: number } {
  const busySince = runners.flatMap(({ job, registration }) =>
    !job && registration?.state === "busy" && !agenda.due(registration.since + SUSPICION)
      ? [registration.since]
      : [],
  );
  const newest = Math.max(...busySince);
  const suspects = queued
    .slice(0, CHECKS_PER_PLAN)
    .filter((job) => job.heardAt < newest && isStale(job, newest));
  return { suspects, taken: Math.min(suspects.length, busySince.length) };
}

export function isStale(job: Job, since: Millis): boolean {
  return (job.checkedAt ?? 0) < since;
}
