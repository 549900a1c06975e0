import { type Millis, SECOND } from "../core/time.ts";
import type { SandboxPod } from "./cluster/cluster.ts";
import type { SandboxClusters } from "./clusters.ts";
import type { GitHubHosts } from "./github/hosts.ts";
import { isHit, poolOf, type Runners } from "./runners.ts";
import type { Timeline } from "./timeline.ts";

/** Adds up the time for which something was so. */
class Stopwatch {
  #total: Millis = 0;
  #since: Millis | undefined;

  constructor(private readonly timeline: Timeline) {}

  set(running: boolean): void {
    this.#total = this.#elapsed();
    this.#since = running ? this.timeline.now() : undefined;
  }

  get seconds(): number {
    return this.#elapsed() / SECOND;
  }

  #elapsed(): Millis {
    return this.#total + (this.#since === undefined ? 0 : this.timeline.now() - this.#since);
  }
}

/** One pool's figures over time. */
export class PoolMeter {
  launched = 0;
  peak = 0;
  readonly belowMinimum: Stopwatch;
  readonly paused: Stopwatch;
  readonly #online = new Set<SandboxPod>();
  readonly #standing = new Set<SandboxPod>();
  #minimum = 0;
  #reachedMinimum = false;

  constructor(timeline: Timeline) {
    this.belowMinimum = new Stopwatch(timeline);
    this.paused = new Stopwatch(timeline);
  }

  setMinimum(minimum: number): void {
    if (minimum > this.#minimum) this.#reachedMinimum = false;
    this.#minimum = minimum;
    this.read();
  }

  note(pod: SandboxPod, { online, standing }: { online: boolean; standing: boolean }): void {
    this.#online[online ? "add" : "delete"](pod);
    this.#standing[standing ? "add" : "delete"](pod);
  }

  read(): void {
    const enough = this.#online.size >= this.#minimum;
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
      if (change.kind === "node-hit") for (const pod of change.node.pods) this.#touch(pod);
      else this.#touch(change.pod);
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
      this.#meterOf(pod)?.note(pod, {
        online: this.runners.presence(pod) !== "offline",
        standing: this.runners.isLive(pod) && !(pod.node && isHit(pod.node)),
      });
    }
    for (const pod of this.#changed) this.#meterOf(pod)?.read();
    this.#changed.clear();
  }
}
