import { MINUTE, type Millis, SECOND } from "../core/util/time.ts";
import type { SandboxNode } from "./cluster/ground-truth.ts";
import type { Conclusion, JobTruth } from "./github/types.ts";
import type { FailedInvocation } from "./host.ts";
import type { LogLine } from "./host-runtime.ts";

const MAX_MESSAGES = 10;

/** The numbers in each part of a result. A pool also has `paused` and `said`, and `errors` has `messages`. */
const FIGURES = {
  jobs: [
    "queued",
    "succeeded",
    "failed",
    "cancelled",
    "unfinished",
    "reruns",
    "lost",
    "waitMean",
    "waitP50",
    "waitP95",
    "waitMax",
  ],
  pool: [
    "idle",
    "busy",
    "launched",
    "peak",
    "secondsBelowMin",
    "faults",
    "interruptions",
    "pausedSeconds",
    "waitMean",
    "waitP95",
    "jobMinutes",
    "nodeMinutes",
    "reclaims",
  ],
  top: ["killedBusy", "leaked", "foreignTouched", "startedAfterWarning"],
  calls: ["github", "registrations", "kubernetesWrites"],
  errors: ["invocations", "logged", "deadLetters"],
} as const;

type Figures<Part extends keyof typeof FIGURES> = Record<(typeof FIGURES)[Part][number], number>;

export type PoolResult = Figures<"pool"> & { paused: boolean; said: string[] };

export interface Result extends Figures<"top"> {
  jobs: Figures<"jobs">;
  pools: Record<string, PoolResult>;
  calls: Figures<"calls">;
  errors: Figures<"errors"> & { messages: string[] };
}

export interface Reading {
  type: "number" | "boolean" | "texts";
  read(result: Result): number | boolean | readonly string[] | undefined;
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
    paths.set(`pools.${pool}.said`, { type: "texts", read: (result) => result.pools[pool]?.said });
  }
  numbers("", FIGURES.top, (result) => result);
  numbers("calls.", FIGURES.calls, ({ calls }) => calls);
  numbers("errors.", FIGURES.errors, ({ errors }) => errors);
  paths.set("errors.messages", { type: "texts", read: ({ errors }) => errors.messages });
  return paths;
}

export function jobFigures(jobs: readonly JobTruth[], lost: number): Result["jobs"] {
  const ended = (as: Conclusion) => jobs.filter(({ conclusion }) => conclusion === as).length;
  return {
    queued: jobs.length,
    succeeded: ended("success"),
    failed: ended("failure"),
    cancelled: ended("cancelled"),
    unfinished: jobs.filter(({ status }) => status !== "completed").length,
    reruns: jobs.reduce((sum, { reruns }) => sum + reruns, 0),
    lost,
    ...waitFigures(jobs),
  };
}

export function waitFigures(
  jobs: readonly JobTruth[],
): Pick<Result["jobs"], "waitMean" | "waitP50" | "waitP95" | "waitMax"> {
  const waits = jobs
    .flatMap(({ queuedAt, startedAt }) => (startedAt === undefined ? [] : startedAt - queuedAt))
    .sort((a, b) => a - b);
  const percentile = (rank: number) => (waits[Math.ceil((waits.length * rank) / 100) - 1] ?? 0) / SECOND;
  return {
    waitMean: Math.round(waits.reduce((sum, wait) => sum + wait, 0) / (waits.length || 1)) / SECOND,
    waitP50: percentile(50),
    waitP95: percentile(95),
    waitMax: percentile(100),
  };
}

export function nodeFigures(
  nodes: readonly SandboxNode[],
  now: Millis,
): Pick<PoolResult, "nodeMinutes" | "reclaims"> {
  return {
    nodeMinutes: minutes(
      nodes.reduce((sum, { launchedAt, removedAt = now }) => sum + removedAt - launchedAt, 0),
    ),
    reclaims: nodes.filter(({ reclaimed }) => reclaimed).length,
  };
}

export function minutes(time: Millis): number {
  return Number((time / MINUTE).toFixed(3));
}

/** A hold is logged as a warning when it is raised. */
export function holdsRaised(logs: readonly LogLine[], pool: string): string[] {
  const raised = logs.filter(({ level, fields }) => level === "warn" && fields.hold && fields.pool === pool);
  return [...new Set(raised.map(({ message }) => message))];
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
