import type { PoolResult, Result } from "../result.ts";
import type { Expected, Miss } from "./expectations.ts";

const HOLDS_SHOWN = 3;

/** `1 job`, `2 jobs`. */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export function resultLines(result: Result): string[] {
  const { jobs, pools, calls } = result;
  const unused = Object.entries(pools)
    .filter(([, pool]) => isUnused(pool))
    .map(([name]) => name);
  return [
    `Jobs: ${jobs.queued} queued, ${jobs.succeeded} succeeded, ${jobs.failed} failed, ${jobs.cancelled} cancelled, ${jobs.unfinished} unfinished, ${count(jobs.reruns, "re-run")}`,
    ...(jobs.waitMax > 0
      ? [
          `  waited ${seconds(jobs.waitP50)} (median), ${seconds(jobs.waitMean)} (mean), ${seconds(jobs.waitP95)} (95th percentile), ${seconds(jobs.waitMax)} at most`,
        ]
      : []),
    `  ${jobs.lost} lost to interruptions, ${result.startedAfterWarning} started on a warned node`,
    ...Object.entries(pools).flatMap(([name, pool]) => (isUnused(pool) ? [] : poolLines(name, pool))),
    ...(unused.length > 0 ? [`${count(unused.length, "pool")} launched nothing: ${unused.join(", ")}`] : []),
    `Harm: ${count(result.killedBusy, "busy runner")} killed, ${result.leaked} leaked, ${count(result.foreignTouched, "write")} to what is not ours`,
    `Calls: ${calls.github} to GitHub (${count(calls.registrations, "registration")}), ${count(calls.kubernetesWrites, "Kubernetes write")}`,
    ...errorLines(result.errors),
  ];
}

export function expectationLines(total: number, missed: readonly Miss[]): string[] {
  if (total === 0) return ["The scenario has no expectations."];
  return [
    `Met ${total - missed.length} of ${count(total, "expectation")}.`,
    ...missed.map((miss) => `  MISSED ${missInWords(miss)}`),
  ];
}

export function missInWords({ path, expected, actual }: Miss): string {
  return `${path}: expected ${wanted(expected)}, got ${typeof actual === "object" ? JSON.stringify(actual) : actual}`;
}

function isUnused({ launched, faults, secondsBelowMin, said }: PoolResult): boolean {
  return launched + faults + secondsBelowMin + said.length === 0;
}

function poolLines(name: string, pool: PoolResult): string[] {
  const troubled = pool.interruptions + pool.faults + pool.pausedSeconds + pool.secondsBelowMin > 0;
  const hadJobs = pool.jobMinutes + pool.waitMean > 0;
  const nodes = `${Math.round(pool.nodeMinutes)} min of nodes, ${count(pool.reclaims, "spot reclaim")}`;
  return [
    `Pool ${name}: ${pool.idle} idle and ${pool.busy} busy at the end${pool.paused ? ", paused" : ""}; ${pool.launched} launched, ${pool.peak} at the peak${hadJobs ? "" : `; no jobs, ${nodes}`}`,
    ...(hadJobs || troubled
      ? [
          `  ${count(pool.interruptions, "interruption")}, ${count(pool.faults, "fault")}; ${seconds(pool.pausedSeconds)} paused, ${seconds(pool.secondsBelowMin)} below its minimum`,
        ]
      : []),
    ...(hadJobs
      ? [
          `  ${Math.round(pool.jobMinutes)} min of jobs on ${nodes}; jobs waited ${seconds(pool.waitMean)} (mean), ${seconds(pool.waitP95)} (95th percentile)`,
        ]
      : []),
    ...pool.said.slice(0, HOLDS_SHOWN).map((message) => `  said: ${message}`),
    ...(pool.said.length > HOLDS_SHOWN
      ? [`  and ${pool.said.length - HOLDS_SHOWN} more, which --json lists`]
      : []),
  ];
}

export function errorLines({ invocations, logged, deadLetters, messages }: Result["errors"]): string[] {
  if (invocations + logged + deadLetters === 0) return [];
  return [
    `Errors: ${count(invocations, "failed invocation")}, ${logged} logged, ${count(deadLetters, "dead letter")}`,
    ...messages.map((message) => `  ${message}`),
  ];
}

function seconds(amount: number): string {
  return `${Number(amount.toFixed(1))} s`;
}

function wanted(expected: Expected): string {
  if (typeof expected !== "object") return String(expected);
  if (expected.contains !== undefined) return `a text that contains ${JSON.stringify(expected.contains)}`;
  const { min, max } = expected;
  if (min === undefined) return `at most ${max}`;
  return max === undefined ? `at least ${min}` : `${min} to ${max}`;
}
