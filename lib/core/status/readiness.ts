import type { Readiness } from "../model/pool-state.ts";
import { MINUTE, SECOND } from "../util/time.ts";
import type { Life } from "./history.ts";

/** A job that started this soon after it was queued found a runner ready. */
export const READY_WITHIN = 10 * SECOND;

export interface ReadinessFigures {
  /** Of the jobs whose wait is known, from 0 to 1. Absent if there are none. */
  readyShare?: number;
  unusedGuessMinutes: number;
}

/** What one runner adds. Undefined if it adds nothing. */
export function readinessOf({ job, wasBusy, guessed, launchedAt, ending }: Life): Readiness | undefined {
  if (job?.queuedAt !== undefined && job.startedAt !== undefined)
    return { jobs: 1, readyJobs: Number(job.startedAt - job.queuedAt <= READY_WITHIN), unusedGuessTime: 0 };
  // A runner can have, and finish, a job of which nothing was heard.
  if (!guessed || !ending || job || wasBusy || ending.kind === "finished") return undefined;
  return { jobs: 0, readyJobs: 0, unusedGuessTime: Math.max(0, ending.at - launchedAt) };
}

export function totalReadiness(parts: readonly (Readiness | undefined)[]): Readiness {
  const sum = (field: keyof Readiness): number => parts.reduce((sum, part) => sum + (part?.[field] ?? 0), 0);
  return { jobs: sum("jobs"), readyJobs: sum("readyJobs"), unusedGuessTime: sum("unusedGuessTime") };
}

export function readinessFigures(parts: readonly (Readiness | undefined)[]): ReadinessFigures {
  const { jobs, readyJobs, unusedGuessTime } = totalReadiness(parts);
  return {
    readyShare: jobs > 0 ? Number((readyJobs / jobs).toFixed(3)) : undefined,
    unusedGuessMinutes: Number((unusedGuessTime / MINUTE).toFixed(1)),
  };
}
