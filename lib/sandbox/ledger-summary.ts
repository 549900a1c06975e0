import type { PoolState } from "../core/model/pool-state.ts";
import type { Ending } from "../core/model/runner.ts";
import { poolPartition } from "../ledger/item-keys.ts";
import * as history from "../ledger/kinds/history.ts";
import { decode } from "../ledger/ledger.ts";
import { Partition } from "../ledger/partition.ts";
import { examine } from "../ledger/reading.ts";
import type { Item } from "../runtime/store.ts";

export interface PoolSummary {
  faults: number;
  interruptions: number;
  paused: boolean;
}

function partitionOf(items: readonly Item[], pool: string): Partition {
  return new Partition(items.filter(({ pk }) => pk === poolPartition(pool)));
}

/** How each of the pool's runners ended, by name, from the history and the rows that are not in it yet. */
export function outcomes(items: readonly Item[], pool: string): Map<string, Ending> {
  const endings = new Map<string, Ending>();
  for (const item of items.filter(({ pk }) => pk.startsWith(`history#${pool}#`))) {
    const record = examine(item, history.record).value;
    if (record?.type === "runner") endings.set(record.name, record.ending);
  }
  for (const { name, ending } of partitionOf(items, pool).runners.values())
    if (ending) endings.set(name, ending);
  return endings;
}

export function summarise(items: readonly Item[], pool: string): PoolSummary {
  const endings = [...outcomes(items, pool).values()];
  return {
    faults: endings.filter(({ kind }) => kind === "fault").length,
    interruptions: endings.filter(({ kind }) => kind === "interrupted").length,
    paused: partitionOf(items, pool).state?.limit.pausedSince !== undefined,
  };
}

/** What an item says about a pool's pause, if it is a pool's state. */
export function pausedIn(item: Item): { pool: string; paused: boolean } | undefined {
  if (item.sk !== "state") return undefined;
  return {
    pool: item.pk.slice(poolPartition("").length),
    paused: decode<PoolState>(item).limit.pausedSince !== undefined,
  };
}
