import { inWords } from "../core/causes.ts";
import type { Demand } from "../core/demand.ts";
import type { Plan } from "../core/plan.ts";
import type { Ending, Runner } from "../core/runner.ts";
import { MINUTE, SECOND } from "../core/time.ts";
import type { Pass } from "./pass.ts";

export function reportEnding(pass: Pass, runner: Runner, ending: Ending): void {
  if (ending.kind === "unsettled") return;
  const { log, metrics } = pass.services.runtime;
  const { pool } = pass.owner;
  const fields = {
    pool,
    runner: runner.name,
    ending: ending.kind,
    node: runner.pod?.node,
    job: runner.job?.id,
  };
  if (ending.kind === "finished") log.info("A runner finished its job", fields);
  else {
    const level = ending.kind === "fault" ? "warn" : "info";
    log[level](`A runner ended because ${inWords(ending)}`, { ...fields, cause: ending.cause });
  }
  if (ending.kind !== "interrupted") return;
  metrics.publish(pool, { Interruptions: 1 });
  metrics.count(pool, "InterruptionsByCause", 1, ending.cause);
}

/** Logs each hold as it appears and goes, and publishes the gauges once a minute. */
export function reportPlan(pass: Pass, { holds, counts }: Plan, demand: Demand): void {
  const { log, metrics } = pass.services.runtime;
  const { pool } = pass.owner;
  const { state } = pass;
  for (const { code, message } of holds) {
    if (!state.holds.some((known) => known.code === code)) log.warn(message, { pool, hold: code });
  }
  for (const { code } of state.holds) {
    if (!holds.some((hold) => hold.code === code)) log.info("A hold has ended", { pool, hold: code });
  }
  pass.memory.holds = holds;

  const now = pass.now();
  if (!counts || !pass.pool || Math.floor(now / MINUTE) === Math.floor((state.reportedAt ?? 0) / MINUTE))
    return;
  pass.memory.reportedAt = now;
  metrics.publish(pool, {
    QueuedJobs: demand.queued,
    LongestWait: Math.round((now - (demand.oldestQueuedAt ?? now)) / SECOND),
    IdleRunners: counts.idle,
    BusyRunners: counts.busy,
    BelowMinimum: Math.max(0, pass.pool.minRunners - counts.idle - counts.busy),
    StandingFaults: counts.standingFaults,
    Paused: Number(state.limit.pausedSince !== undefined),
  });
}
