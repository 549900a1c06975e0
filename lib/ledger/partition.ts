import type { Job } from "../core/job.ts";
import type { Loss } from "../core/losses.ts";
import { memoised } from "../core/memoised.ts";
import type { Overflow } from "../core/overflow.ts";
import type { Runner } from "../core/runner.ts";
import type { ScaleSet } from "../core/scale-set.ts";
import type { Fault, InstanceNotices, PoolState, Snapshot, Surroundings } from "../core/snapshot.ts";
import { decode, type Ledger, type Stored } from "./ledger.ts";
import { POOLS_PARTITION, type PoolEntry, poolPartition } from "./slots.ts";
import type { Item } from "./store.ts";

/** A store that keeps its items in memory gives the same one again until it is written. */
const rowOf = memoised((item: Item) => {
  const [kind, id = ""] = item.sk.split("#");
  return { kind, id, value: Object.freeze(decode(item)) as never };
});

/** One pool's items, by the id in their sort keys. Whoever holds it keeps it up with their own writes. */
export class Partition {
  readonly runners = new Map<string, Stored<Runner>>();
  readonly jobs = new Map<number, Stored<Job>>();
  readonly faults = new Map<string, Stored<Fault>>();
  readonly losses = new Map<number, Stored<Loss>>();
  readonly instances = new Map<string, Stored<InstanceNotices>>();
  readonly scaleSets = new Map<string, Stored<ScaleSet>>();
  readonly overflows: Stored<Overflow>[] = [];
  state: Stored<PoolState> | undefined;
  surroundings: Stored<Surroundings> | undefined;

  constructor(items: readonly Item[]) {
    for (const item of items) {
      const { kind, id, value } = rowOf(item);
      if (kind === "runner") this.runners.set(id, value);
      else if (kind === "job") this.jobs.set(Number(id), value);
      else if (kind === "fault") this.faults.set(id, value);
      else if (kind === "loss") this.losses.set(Number(id), value);
      else if (kind === "notices") this.instances.set(id, value);
      else if (kind === "scale-set") this.scaleSets.set(id, value);
      else if (kind === "overflow") this.overflows.push(value);
      else if (kind === "state") this.state = value;
      else if (kind === "surroundings") this.surroundings = value;
    }
  }

  snapshot(state: PoolState): Snapshot {
    return {
      state,
      surroundings: this.surroundings ?? { outages: [] },
      runners: [...this.runners.values()],
      jobs: [...this.jobs.values()],
      faults: [...this.faults.values()],
      losses: [...this.losses.values()],
      scaleSets: [...this.scaleSets.values()],
      overflows: this.overflows,
      instances: this.instances,
    };
  }
}

/** Brings one of a partition's maps up to date with a row as it now is, or with its absence. */
export function keepRow<Id, T>(rows: Map<Id, T>, id: Id, row: T | undefined): T | undefined {
  if (row) rows.set(id, row);
  else rows.delete(id);
  return row;
}

export async function loadPartition(ledger: Ledger, pool: string): Promise<Partition> {
  return new Partition(await ledger.store.query(poolPartition(pool)));
}

export async function loadPoolEntries(ledger: Ledger): Promise<Stored<PoolEntry>[]> {
  return (await ledger.store.query(POOLS_PARTITION)).map((item) => decode<PoolEntry>(item));
}
