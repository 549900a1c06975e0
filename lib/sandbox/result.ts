import { SECOND } from "../core/time.ts";
import type { Conclusion, JobTruth } from "./github/types.ts";
import type { FailedInvocation } from "./host.ts";
import type { LogLine } from "./host-runtime.ts";

const MAX_MESSAGES = 10;

/** The numbers in each part of a result. A pool also has `paused`, and `errors` has `messages`. */
const FIGURES = {
  jobs: ["queued", "succeeded", "failed", "cancelled", "unfinished", "reruns", "waitP50", "waitMax"],
  pool: ["idle", "busy", "launched", "peak", "secondsBelowMin", "faults", "interruptions", "pausedSeconds"],
  top: ["killedBusy", "leaked", "foreignTouched"],
  calls: ["github", "registrations", "kubernetesWrites"],
  errors: ["invocations", "logged", "deadLetters"],
} as const;

type Figures<Part extends keyof typeof FIGURES> = Record<(typeof FIGURES)[Part][number], number>;

export type PoolResult = Figures<"pool"> & { paused: boolean };

export interface Result extends Figures<"top"> {
  jobs: Figures<"jobs">;
  pools: Record<string, PoolResult>;
  calls: Figures<"calls">;
  errors: Figures<"errors"> & { messages: string[] };
}

export interface Reading {
  type: "number" | "boolean";
  read(result: Result): number | boolean | undefined;
}

/** Every dotted path of a result. Paths are looked up whole, since a pool's name may hold dots. */
export function resultPaths(pools: readonly string[]): Map<string, Reading> {
  const paths = new Map<string, Reading>();
  const numbers = <Name extends string>(
    prefix: string,
    names: readonly Name[],
    part: (result: Result) => Record<Name, number> | undefined,
  ) => {
    for (const name of names) paths.set(prefix + name, { type: "number", read: (all) => part(all)?.[name] });
  };
  numbers("jobs.", FIGURES.jobs, ({ jobs }) => jobs);
  for (const pool of pools) {
    numbers(`pools.${pool}.`, FIGURES.pool, (result) => result.pools[pool]);
    paths.set(`pools.${pool}.paused`, { type: "boolean", read: (result) => result.pools[pool]?.paused });
  }
  numbers("", FIGURES.top, (result) => result);
  numbers("calls.", FIGURES.calls, ({ calls }) => calls);
  numbers("errors.", FIGURES.errors, ({ errors }) => errors);
  return paths;
}

export function jobFigures(jobs: readonly JobTruth[]): Result["jobs"] {
  const ended = (as: Conclusion) => jobs.filter(({ conclusion }) => conclusion === as).length;
  const waits = jobs
    .flatMap(({ queuedAt, startedAt }) => (startedAt === undefined ? [] : (startedAt - queuedAt) / SECOND))
    .sort((a, b) => a - b);
  return {
    queued: jobs.length,
    succeeded: ended("success"),
    failed: ended("failure"),
    cancelled: ended("cancelled"),
    unfinished: jobs.filter(({ status }) => status !== "completed").length,
    reruns: jobs.reduce((sum, { reruns }) => sum + reruns, 0),
    waitP50: waits[Math.ceil(waits.length / 2) - 1] ?? 0,
    waitMax: waits.at(-1) ?? 0,
  };
}

export function errorFigures(
  failures: readonly FailedInvocation[],
  logs: readonly LogLine[],
  deadLetters: number,
): Result["errors"] {
  const logged = logs.filter(({ level }) => level === "error");
  const messages = new Set([
    ...failures.map((each) => `${each.function}: ${each.kind === "threw" ? String(each.error) : each.kind}`),
    ...logged.map((line) => `${line.function}: ${line.message}`),
  ]);
  return {
    invocations: failures.length,
    logged: logged.length,
    deadLetters,
    messages: [...messages].slice(0, MAX_MESSAGES),
  };
}
