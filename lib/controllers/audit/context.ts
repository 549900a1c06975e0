import pLimit, { type LimitFunction } from "p-limit";
import type { System } from "../../core/model/health.ts";
import type { Target } from "../../core/model/pool.ts";
import { placeOf } from "../../core/observed/outages.ts";
import { type Millis, SECOND } from "../../core/util/time.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { loadPartition, type Partition } from "../../ledger/partition.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import type { Connections } from "../../sources/connections.ts";
import { Survey } from "./survey.ts";

const WIDTH: Record<System, number> = { cluster: 16, github: 8 };
/** Fewer than the requests to AWS that run at once, so that pools which have begun are finished first. */
const POOLS_AT_ONCE = 5;
/** A pool that has waited this long for its turn is left to the next audit, so that recovery has some time. */
const LONGEST_WAIT = 28 * SECOND;

export type AuditRuntime = Omit<Runtime, "metrics">;

/** What one run of the audit shares among its pools. */
export class Audit {
  readonly survey: Survey;
  /** The pools that have been read so far. */
  readonly partitions = new Map<string, Partition>();
  private readonly turns = pLimit(POOLS_AT_ONCE);
  /** By namespace and by scope, so that one which is broken holds up no other. */
  private readonly limits = new Map<string, LimitFunction>();
  private readonly failing = new Set<string>();
  private readonly warned = new Set<string>();
  private readonly answered = new Set<string>();

  constructor(
    readonly runtime: AuditRuntime,
    readonly ledger: Ledger,
    readonly connections: Connections,
    readonly hasTime: () => boolean,
  ) {
    this.survey = new Survey(connections, runtime.clock, runtime.deployment.id, hasTime);
  }

  /** Reads a pool's rows in its turn. Undefined if that came too late. */
  load(pool: string, since = this.runtime.clock.now()): Promise<Partition | undefined> {
    return this.turns(async () => {
      if (!this.hasTime() || this.runtime.clock.now() > since + LONGEST_WAIT) return undefined;
      const partition = await loadPartition(this.ledger, pool);
      this.partitions.set(pool, partition);
      return partition;
    });
  }

  /** Reads the pools that are still waiting for a listing. Those that wait for their turn keep it. */
  async loadMissing(pools: readonly string[], since: Millis): Promise<void> {
    await this.turns(() => undefined);
    const missing = pools.filter((pool) => !this.partitions.has(pool));
    // A pool's own audit reports why it cannot be read.
    await Promise.allSettled(missing.map((pool) => this.load(pool, since)));
  }

  /** A read by name. Undefined if it must be left to the next audit, for lack of time or of an answer. */
  confirm<T>(system: System, target: Target, read: (at: Millis) => Promise<T>): Promise<T | undefined> {
    const place = placeOf(system, target);
    // One at a time until there is an answer, so that an outage costs a single call.
    const limit = this.limits.get(place) ?? pLimit(1);
    this.limits.set(place, limit);
    return limit(async () => {
      if (this.failing.has(place) || !this.hasTime()) return undefined;
      try {
        const answer = await read(this.runtime.clock.now());
        this.answered.add(place);
        limit.concurrency = WIDTH[system];
        return answer;
      } catch (error) {
        if (!(error instanceof TransientError)) throw error;
        if (!this.warned.has(place)) this.runtime.log.warn(`The audit was cut short: ${error.message}`);
        this.warned.add(place);
        // The budget refuses a read without asking GitHub, and may yet allow a more urgent one.
        if (error.failure.cause !== "github-rate-limited") this.failing.add(place);
        return undefined;
      }
    });
  }

  /** Whether a read by name has been answered there. */
  hasAnswered(system: System, target: Target): boolean {
    return this.answered.has(placeOf(system, target));
  }
}
