import pLimit, { type LimitFunction } from "p-limit";
import type { Connections } from "../connections.ts";
import type { System } from "../core/outages.ts";
import type { Home } from "../core/pool.ts";
import type { Millis } from "../core/time.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Partition } from "../ledger/partition.ts";
import { Obstructed } from "../obstructed.ts";
import type { Runtime } from "../runtime.ts";
import { Survey } from "./survey.ts";

const WIDTH: Record<System, number> = { cluster: 16, github: 8 };

export type AuditRuntime = Omit<Runtime, "metrics">;

/** What one run of the audit shares among its pools. */
export class Audit {
  readonly survey: Survey;
  /** The pools that have been read so far. */
  readonly partitions = new Map<string, Partition>();
  /** By cluster and by scope, so that one which is broken holds up no other. */
  private readonly limits = new Map<string, LimitFunction>();
  private readonly obstructed = new Set<string>();

  constructor(
    readonly runtime: AuditRuntime,
    readonly ledger: Ledger,
    readonly connections: Connections,
    readonly hasTime: () => boolean,
  ) {
    this.survey = new Survey(connections, runtime.clock, runtime.deployment.id);
  }

  /** A read by name. Undefined if it must be left to the next audit, for lack of time or of an answer. */
  confirm<T>(system: System, home: Home, read: (at: Millis) => Promise<T>): Promise<T | undefined> {
    const place = system === "cluster" ? home.cluster : home.scope;
    const limit = this.limits.get(place) ?? pLimit(WIDTH[system]);
    this.limits.set(place, limit);
    return limit(async () => {
      if (this.obstructed.has(place) || !this.hasTime()) return undefined;
      try {
        return await read(this.runtime.clock.now());
      } catch (error) {
        if (!(error instanceof Obstructed)) throw error;
        if (!this.obstructed.has(place)) this.runtime.log.warn(`The audit was cut short: ${error.message}`);
        this.obstructed.add(place);
        return undefined;
      }
    });
  }
}
