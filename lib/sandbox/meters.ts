import { EventEmitter } from "node:events";
import { type Millis, SECOND } from "../core/util/time.ts";
import type { SandboxNode, SandboxPod } from "./cluster/ground-truth.ts";
import type { SandboxClusters } from "./clusters.ts";
import type { GitHubHosts } from "./github/hosts.ts";
import { isHit, poolOf, type Runners } from "./runners.ts";
import type { Timeline } from "./timeline.ts";

/** Adds up the time for which something was so. */
class Stopwatch {
  #total: Millis = 0;
  #since: Millis | undefined;

  constructor(
    private readonly timeline: Timeline,
    private readonly onSet: () => void,
  ) {}

  set(running: boolean): void {
    this.#total = this.#elapsed();
    this.#since = running ? this.timeline.now() : undefined;
    this.onSet();
  }

  get running(): boolean {
    return this.#since !== undefined;
  }

  get seconds(): number {
    return this.#elapsed() / SECOND;
  }

  #elapsed(): Millis {
    return this.#total + (this.#since === undefined ? 0 : this.timeline.now() - this.#since);
  }
}

type Activity = "starting" | "idle" | "busy";

/** How a pool stands. The last three are 1 while they are so; `filling` is until it first has its minimum. */
export type Levels = Record<Activity | "minimum" | "filling" | "belowMinimum" | "paused", number>;

/** One pool's figures over time. */
export class PoolMeter extends EventEmitter<{ levels: [Levels]; hit: [] }> {
  launched = 0;
  peak = 0;
  readonly belowMinimum: Stopwatch;
  readonly paused: Stopwatch;
  readonly #runners: Record<Activity, Set<SandboxPod>> = {
    starting: new Set(),
    idle: new Set(),
    busy: new Set(),
  };
  readonly #standing = new Set<SandboxPod>();
  readonly #hit = new WeakSet<SandboxPod>();
  #minimum = 0;
  #reachedMinimum = false;

  constructor(timeline: Timeline) {
    super();
    this.belowMinimum = new Stopwatch(timeline, () => this.emit("levels", this.levels));
    this.paused = new Stopwatch(timeline, () => this.emit("levels", this.levels));
  }

  get levels(): Levels {
    const { starting, idle, busy } = this.#runners;
    return {
      starting: starting.size,
      idle: idle.size,
      busy: busy.size,
      minimum: this.#minimum,
      filling: Number(!this.#reachedMinimum),
      belowMinimum: Number(this.belowMinimum.running),
      paused: Number(this.paused.running),
    };
  }

  setMinimum(minimum: number): void {
    if (minimum > this.#minimum) this.#reachedMinimum = false;
    this.#minimum = minimum;
    this.read();
  }

  note(pod: SandboxPod, { activity, standing }: { activity?: Activity; standing: boolean }): void {
    for (const pods of Object.values(this.#runners)) pods.delete(pod);
    if (activity) this.#runners[activity].add(pod);
    this.#standing[standing ? "add" : "delete"](pod);
  }

  /** Once for each runner. It goes by the last reading, since the hit may already have taken the pods off their node. */
  noteHit(node: SandboxNode): void {
    for (const pod of this.#standing) {
      if (pod.node !== node || this.#hit.has(pod)) continue;
      this.#hit.add(pod);
      this.emit("hit");
    }
  }

  read(): void {
    const enough = this.#runners.idle.size + this.#runners.busy.size >= this.#minimum;
    this.#reachedMinimum ||= enough;
    this.belowMinimum.set(this.#reachedMinimum && !enough);
    this.peak = Math.max(this.peak, this.#standing.size);
  }
}

/** Follows every change in the simulated GitHub and cluster, so that nothing falls between two samples. */
export class Meters {
  readonly #pools = new Map<string, PoolMeter>();
  readonly #changed = new Set<SandboxPod>();

  constructor(
    private readonly timeline: Timeline,
    private readonly runners: Runners,
    github: GitHubHosts,
    clusters: SandboxClusters,
  ) {
    github.onChange(({ runner }) => this.#touch(clusters.pod(runner.name)));
    clusters.onChange((change) => {
      if (change.kind === "node-hit") {
        for (const meter of this.#pools.values()) meter.noteHit(change.node);
        for (const pod of change.node.pods) this.#touch(pod);
      } else this.#touch(change.pod);
      const meter = change.kind === "pod-created" && this.#meterOf(change.pod);
      if (meter) meter.launched++;
    });
  }

  pool(name: string): PoolMeter {
    const meter = this.#pools.get(name) ?? new PoolMeter(this.timeline);
    this.#pools.set(name, meter);
    return meter;
  }

  #meterOf(pod: SandboxPod): PoolMeter | undefined {
    const pool = poolOf(pod.object);
    return pod.foreign || pool === undefined ? undefined : this.pool(pool);
  }

  /** A change is announced while its step is half done, so it is read after the step, at the same instant. */
  #touch(pod: SandboxPod | undefined): void {
    if (!pod) return;
    if (this.#changed.size === 0) this.timeline.after(0, () => this.#read());
    this.#changed.add(pod);
  }

  #read(): void {
    for (const pod of this.#changed) {
      const presence = this.runners.presence(pod);
      const live = this.runners.isLive(pod);
      const starting = live ? "starting" : undefined;
      this.#meterOf(pod)?.note(pod, {
        activity: presence === "offline" ? starting : presence,
        standing: live && !(pod.node && isHit(pod.node)),
      });
    }
    for (const pod of this.#changed) this.#meterOf(pod)?.read();
    this.#changed.clear();
  }
}
