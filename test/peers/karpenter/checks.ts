import assert from "node:assert/strict";
import { SECOND } from "../../../lib/core/util/time.ts";
import type { JobTruth } from "../../../lib/sandbox/github/types.ts";
import type { Stage } from "./stage.ts";

/** Waits for the jobs to end. A job whose node vanished would not, so one that overruns fails the wait. */
export async function expectSuccess(stage: Stage, jobs: JobTruth[]): Promise<void> {
  await stage.until("every job to end", () => jobs.every(({ conclusion }) => conclusion));
  const lost = jobs.filter(({ conclusion }) => conclusion !== "success").map(({ runnerName }) => runnerName);
  assert.ok(lost.length === 0, `${lost.length} of ${jobs.length} jobs were killed, on ${lost.join(", ")}`);
}

export function expectNoFault(stage: Stage): void {
  const causes = [...stage.partition().faults.values()].map(({ cause }) => cause);
  assert.ok(causes.length === 0, `Faults were counted: ${causes.join(", ")}`);
}

export function longestWait(jobs: JobTruth[]): string {
  return seconds(Math.max(...jobs.map(({ queuedAt, startedAt }) => startedAt - queuedAt)));
}

export function seconds(time: number): string {
  return `${(time / SECOND).toFixed(1)} s`;
}
