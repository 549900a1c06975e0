import type { PoolResult, Result } from "../result.ts";
import type { Expected, Miss } from "./expectations.ts";

/** `1 job`, `2 jobs`. */
export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export function resultLines(result: Result): string[] {
  const { jobs, pools, calls } = result;
  return [
    `Jobs: ${jobs.queued} queued, ${jobs.succeeded} succeeded, ${jobs.failed} failed, ${jobs.cancelled} cancelled, ${jobs.unfinished} unfinished, ${count(jobs.reruns, "re-run")}`,
    ...(jobs.waitMax > 0
      ? [`  waited ${seconds(jobs.waitP50)} (median), ${seconds(jobs.waitMax)} at most`]
      : []),
    ...Object.entries(pools).flatMap(([name, pool]) => poolLines(name, pool)),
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
  return `${path}: expected ${wanted(expected)}, got ${actual}`;
}

function poolLines(name: string, pool: PoolResult): string[] {
  return [
    `Pool ${name}: ${pool.idle} idle and ${pool.busy} busy at the end${pool.paused ? ", paused" : ""}; ${pool.launched} launched, ${pool.peak} at the peak`,
    `  ${count(pool.interruptions, "interruption")}, ${count(pool.faults, "fault")}; ${seconds(pool.pausedSeconds)} paused, ${seconds(pool.secondsBelowMin)} below its minimum`,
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
  const { min, max } = expected;
  if (min === undefined) return `at most ${max}`;
  return max === undefined ? `at least ${min}` : `${min} to ${max}`;
}
