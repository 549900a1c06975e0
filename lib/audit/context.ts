import pLimit from "p-limit";
import type { Connections } from "../connections.ts";
import type { System } from "../core/outages.ts";
import type { Millis } from "../core/time.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Partition } from "../ledger/partition.ts";
import { Obstructed } from "../obstructed.ts";
import type { Runtime } from "../runtime.ts";
import { Survey } from "./survey.ts";

export type AuditRuntime = Omit<Runtime, "metrics">;

/** What one run of the audit shares among its pools. */
export class Audit {
  readonly survey: Survey;
  /** The pools that have been read so far. */
  readonly partitions = new Map<string, Partition>();
  private readonly limits = { cluster: pLimit(16), github: pLimit(8) };
  private readonly obstructed = new Set<System>();

  constructor(
    readonly runtime: AuditRuntime,
    readonly ledger: Ledger,
    readonly connections: Connections,
    readonly hasTime: () => boolean,
  ) {
    this.survey = new Survey(connections, runtime.clock, runtime.deployment.id);
  }

  /** A read by name. Undefined if it must be left to the next audit, for lack of time or of an answer. */
  confirm<T>(system: System, read: (at: Millis) => Promise<T>): Promise<T | undefined> {
    return this.limits[system](async () => {
      if (this.obstructed.has(system) || !this.hasTime()) return undefined;
      try {
        return await read(this.runtime.clock.now());
      } catch (error) {
        if (!(error instanceof Obstructed)) throw error;
        if (!this.obstructed.has(system)) this.runtime.log.warn(`The audit was cut short: ${error.message}`);
        this.obstructed.add(system);
        return undefined;
      }
    });
  }
}
