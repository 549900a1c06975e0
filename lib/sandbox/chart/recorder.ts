import { toMillis } from "../../config/millis.ts";
import type { Millis } from "../../core/util/time.ts";
import type { SandboxNode } from "../cluster/ground-truth.ts";
import { outcomes } from "../ledger-summary.ts";
import type { Levels, PoolMeter } from "../meters.ts";
import type { Scenario } from "../scenario/scenario.ts";
import type { Timeline } from "../timeline.ts";
import type { World } from "../world.ts";
import { conditionsOn } from "./conditions.ts";
import { waitsByPool } from "./queues.ts";
import { countsOf, type Frame, Gauge, overlapOf, type Series } from "./series.ts";

/** Many pools get fewer columns each, which bounds the page's size. */
const COLUMNS = { most: 480, inAll: 12_000 };

export interface PoolRecording extends Record<keyof Levels, Series> {
  name: string;
  queued: Series;
  nodes: Record<"launching" | "ready" | "warned", Series>;
  /** By column: runners whose node or pod the scenario hit. */
  interruptions: number[];
  /** By column: runners that ended in a fault, as finally judged. */
  faults: number[];
  conditions: Map<string, Series>;
}

type NodeTime = "launchedAt" | "readyAt" | "warnedAt" | "removedAt";

export interface Recording {
  frame: Frame;
  pools: PoolRecording[];
  /** Queued jobs that match no pool, if there were any. */
  unmatched?: Series;
}

/** Keeps what the charts need of a run. It only listens, so the run is the same without it. */
export class Recorder {
  #watched: { frame: Frame; world: World; pools: Map<string, PoolTrace> } | undefined;

  constructor(private readonly scenario: Scenario) {}

  watch(world: World): void {
    const { duration } = this.scenario;
    const pools = world.pools.length;
    const columns = Math.min(COLUMNS.most, Math.floor(COLUMNS.inAll / pools));
    const frame = { start: world.scheduler.now(), duration: toMillis(duration), columns };
    const trace = (name: string) => new PoolTrace(frame, world.scheduler, world.meters.pool(name));
    this.#watched = {
      frame,
      world,
      pools: new Map(world.pools.map(({ name }) => [name, trace(name)])),
    };
  }

  finish(): Recording {
    if (!this.#watched) throw new Error("The recorder has watched no world");
    const { frame, world, pools: traces } = this.#watched;
    const { pools } = world;
    const waits = waitsByPool(world.githubs, pools);
    const unmatched = waits.get(undefined);
    const items = world.ledger.items();
    return {
      frame,
      unmatched: unmatched && overlapOf(frame, unmatched),
      pools: pools.flatMap((pool) => {
        const { name } = pool;
        const trace = traces.get(name);
        if (!trace) return [];
        const faults = [...outcomes(items, name).values()].flatMap(({ kind, at }) =>
          kind === "fault" ? at : [],
        );
        return {
          name,
          ...trace.finish(),
          queued: overlapOf(frame, waits.get(name) ?? []),
          nodes: nodeSeries(frame, world.clusters.nodesOf(name)),
          interruptions: countsOf(frame, trace.hits),
          faults: countsOf(frame, faults),
          conditions: conditionsOn(pool, this.scenario.events, frame),
        };
      }),
    };
  }
}

function nodeSeries(frame: Frame, nodes: readonly SandboxNode[]): PoolRecording["nodes"] {
  const between = (begins: NodeTime, ends: NodeTime) =>
    overlapOf(
      frame,
      nodes.map((node) => {
        const { removedAt = Infinity } = node;
        const timeOf = (name: NodeTime) => Math.min(node[name] ?? Infinity, removedAt);
        return { from: timeOf(begins), to: timeOf(ends) };
      }),
    );
  return {
    launching: between("launchedAt", "readyAt"),
    ready: between("readyAt", "warnedAt"),
    warned: between("warnedAt", "removedAt"),
  };
}

class PoolTrace {
  readonly hits: Millis[] = [];
  readonly #gauges: Record<keyof Levels, Gauge>;

  constructor(frame: Frame, timeline: Timeline, meter: PoolMeter) {
    this.#gauges = byLevel(() => new Gauge(frame));
    const note = (levels: Levels) => byLevel((name) => this.#gauges[name].set(timeline.now(), levels[name]));
    note(meter.levels);
    meter.on("levels", note);
    meter.on("hit", () => this.hits.push(timeline.now()));
  }

  finish(): Record<keyof Levels, Series> {
    return byLevel((name) => this.#gauges[name].finish());
  }
}

function byLevel<T>(make: (name: keyof Levels) => T): Record<keyof Levels, T> {
  return {
    starting: make("starting"),
    idle: make("idle"),
    busy: make("busy"),
    minimum: make("minimum"),
    filling: make("filling"),
    belowMinimum: make("belowMinimum"),
    paused: make("paused"),
  };
}
