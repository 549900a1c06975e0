import type { Ending } from "../../../lib/core/model/runner.ts";
import type { HistoryRecord } from "../../../lib/core/status/history.ts";
import { MINUTE, type Millis } from "../../../lib/core/util/time.ts";
import { decode } from "../../../lib/ledger/ledger.ts";
import { outcomes } from "../../../lib/sandbox/ledger-summary.ts";
import type { Trial } from "../trial.ts";

const REJUDGED_FOR = 5 * MINUTE;

/** Rule 2. Returns the check of the endings that have yet to reach the history. */
export function watchFailures(trial: Trial): () => void {
  const { world, culprits, lateWarnings } = trial;
  const pools = new Set<string>();
  const lostEvidence = new Set<string>();
  const faulted = new Map<string, { pool: string; at: Millis }>();
  const paused = new Set<string>();
  const awaitingWarning = (): string[] =>
    [...lateWarnings.values()].flatMap(({ at, runners }) => (trial.now < at + REJUDGED_FOR ? runners : []));

  // Allowance: a late warning is the only evidence for these runners, and it may have gone with the table.
  trial.onLossOf(/notices|runner#/, () => {
    for (const name of awaitingWarning()) lostEvidence.add(name);
  });

  const judge = (name: string, ending: Ending): void => {
    if (ending.kind !== "fault" || culprits.has(name) || lostEvidence.has(name)) return;
    trial.violate(
      "rule 2: interruption counted",
      name,
      `nothing broke it, yet: ${ending.cause}, ${ending.detail}`,
    );
  };
  trial.on("put", (item) => {
    const record = item.pk.startsWith("history#") ? decode<HistoryRecord>(item) : undefined;
    if (record?.type === "runner") judge(record.name, record.ending);
  });
  trial.on("runner", (pool, { name, ending }) => {
    if (ending?.kind === "fault") faulted.set(name, { pool, at: ending.at });
  });

  trial.on("state", (pool, { limit }) => {
    pools.add(pool);
    if (limit.pausedSince === undefined) paused.delete(pool);
    if (limit.pausedSince === undefined || paused.has(pool)) return;
    paused.add(pool);
    // Allowance: a fault can pause a pool after a minute, and the warning that clears it may be later than that.
    const excused = new Set([...culprits.keys(), ...lostEvidence, ...awaitingWarning()]);
    const { failureLimit, failureWindow } = world.pools.find(({ name }) => name === pool) ?? {};
    const from = limit.pausedSince - (failureWindow ?? 0);
    const { length } = [...faulted].filter(
      ([name, fault]) => fault.pool === pool && fault.at >= from && excused.has(name),
    );
    if (length >= (failureLimit ?? Infinity)) return;
    const detail = `${length} runners that were broken on purpose failed in its window, for a limit of ${failureLimit}`;
    trial.violate("rule 2: unbroken pool paused", pool, detail);
  });

  return () => {
    const items = world.ledger.items();
    for (const pool of pools) for (const [name, ending] of outcomes(items, pool)) judge(name, ending);
  };
}

/** A handler fails, or logs an error, only when one of its calls was made to fail or stall. */
export function watchHandlers(trial: Trial): void {
  const blame = (requestId: string, detail: string): void => {
    if (!trial.injected.has(requestId)) trial.violate("handler failed by itself", requestId, detail);
  };
  trial.world.host.on("failure", (failure) => {
    blame(failure.requestId, failure.kind === "threw" ? String(failure.error) : failure.kind);
  });
  trial.world.host.on(
    "log",
    ({ level, requestId, message }) => level === "error" && blame(requestId, message),
  );
}
