import { EventEmitter } from "node:events";
import type { PoolState } from "../../lib/core/model/pool-state.ts";
import type { Runner } from "../../lib/core/model/runner.ts";
import { iso, type Millis } from "../../lib/core/util/time.ts";
import { poolPartition } from "../../lib/ledger/item-keys.ts";
import { decode } from "../../lib/ledger/ledger.ts";
import type { Item } from "../../lib/runtime/store.ts";
import type { Call, Invocation } from "../../lib/sandbox/calls.ts";
import type { Breakage } from "../../lib/sandbox/cluster/ground-truth.ts";
import type { JobOptions, JobTruth } from "../../lib/sandbox/github/types.ts";
import type { SandboxConfig } from "../../lib/sandbox/scenario/settings.ts";
import { createWorld, type World } from "../../lib/sandbox/world.ts";
import type { Check, Violation } from "./checks/names.ts";
import type { FaultKind } from "./faults/kinds.ts";
import { CLUSTERS, type PoolSetup, type Setup } from "./setup.ts";

/** What a fault keeps Rollcall from doing while it lasts. */
export type Hindrance = "running" | "seeing" | "hearing" | "launching" | `launching in ${string}`;

interface TrialEvents {
  note: [text: string];
  /** A call is made, and has yet to take effect. */
  call: [Call, Invocation];
  effect: [Call, Invocation, answer: unknown];
  put: [Item, Invocation];
  runner: [pool: string, Runner];
  state: [pool: string, PoolState, Invocation];
  stall: [Invocation, duration: Millis];
  outage: [service: "github" | "rest" | "kubernetes", duration: Millis];
  breakage: [pool: string, Breakage, duration: Millis, victims: ReadonlySet<string>];
  deploy: [];
  /** The ledger has lost an item, named by its partition and sort key, or else all that it knew. */
  forgotten: [item?: string];
}

/** One seed's world, what has been done to it, and what the checks have found. */
export class Trial extends EventEmitter<TrialEvents> {
  readonly world: World;
  readonly fired = new Map<FaultKind, number>();
  readonly violations = new Map<string, Violation>();
  /** The invocations in which a call was made to fail or stall. */
  readonly injected = new Set<string>();
  /** The runners that were broken on purpose, in a way that is the pool's fault, with their pools. */
  readonly culprits = new Map<string, string>();
  /** The instances whose warning is the only evidence of why their runners exited. */
  readonly lateWarnings = new Map<string, { at: Millis; runners: string[] }>();
  readonly scripts = new Map<JobTruth, JobOptions>();
  /** The scale sets whose items went with the table. */
  readonly forgottenSets = new Set<string>();
  readonly foreignNames = new Set<string>();
  /** The pools as they were last deployed, but for their moves. */
  pools: Record<string, PoolSetup>;
  /** The top-level cluster. */
  cluster = CLUSTERS.old;
  readonly moves = new Map<string, Pick<PoolSetup, "cluster" | "namespace">>();
  private readonly hinderedUntil = new Map<Hindrance, Millis>();

  constructor(
    seed: number,
    readonly setup: Setup,
  ) {
    super();
    this.pools = setup.pools;
    this.world = createWorld({
      seed,
      config: this.config,
      world: setup.world,
      quirks: setup.quirks,
    });
    for (const [name, repositories] of Object.entries(setup.groups))
      this.world.github.addRunnerGroup({ name, repositories });
    this.world.host.on("log", ({ message, fields }) => {
      if (message === "The listener has handed over") this.fire("recovery handover");
      if (fields.fallback) this.fire("recovery fallback");
    });
    this.world.host.calls.observe = (call, invocation, answer) => {
      // The sandbox would hand a check's own error to the handler, as if the call had failed.
      try {
        this.emit("effect", call, invocation, answer);
        if (call.item && answer === true) this.announcePut(call.item, invocation);
      } catch (error) {
        this.after(0, () => {
          throw error;
        });
      }
    };
  }

  get config(): SandboxConfig {
    const pools = Object.entries(this.pools).map(([name, pool]) => [
      name,
      { ...pool, ...this.moves.get(name) },
    ]);
    return {
      cluster: this.cluster,
      clusters: { [CLUSTERS.old]: {}, [CLUSTERS.next]: {} },
      pools: Object.fromEntries(pools),
      maxRunners: this.setup.maxRunners,
    };
  }

  get hasMoved(): boolean {
    return this.moves.size > 0 || this.cluster !== CLUSTERS.old;
  }

  get now(): Millis {
    return this.world.scheduler.now();
  }

  /** How far apart two times can be that two containers took at the same instant, or one rounded. */
  get clockError(): Millis {
    return 2 * this.setup.skew + 1000;
  }

  after(delay: Millis, step: () => void): void {
    this.world.scheduler.after(delay, step);
  }

  note(text: string): void {
    this.emit("note", text);
  }

  fire(kind: FaultKind, detail?: string): void {
    this.fired.set(kind, (this.fired.get(kind) ?? 0) + 1);
    if (detail !== undefined) this.note(`${kind}: ${detail}`);
  }

  /** Each check is reported once for each subject. */
  violate(check: Check, subject: string, detail: string): void {
    const key = `${check} ${subject}`;
    if (!this.violations.has(key)) this.violations.set(key, { check, subject, detail, at: this.now });
  }

  /** Calls `step` whenever the ledger loses an item whose partition and sort key match. */
  onLossOf(items: RegExp, step: () => void): void {
    this.on("forgotten", (item) => (item === undefined || items.test(item)) && step());
  }

  hinder(what: Hindrance, duration: Millis): void {
    this.hinderedUntil.set(what, Math.max(this.now + duration, this.hinderedUntil.get(what) ?? 0));
  }

  isHindered(...kinds: Hindrance[]): boolean {
    return this.wasHinderedSince(this.now, ...kinds);
  }

  wasHinderedSince(time: Millis, ...kinds: Hindrance[]): boolean {
    return kinds.some((what) => time < (this.hinderedUntil.get(what) ?? 0));
  }

  private announcePut(item: Item, invocation: Invocation): void {
    this.emit("put", item, invocation);
    const pool = item.pk.slice(poolPartition("").length);
    if (item.sk === "state") this.emit("state", pool, decode<PoolState>(item), invocation);
    else if (item.sk.startsWith("runner#")) this.emit("runner", pool, decode<Runner>(item));
  }
}

export function timeOfDay(at: Millis): string {
  return iso(at).slice(11, 23);
}
