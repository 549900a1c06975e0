import { type Millis, SECOND } from "../core/util/time.ts";
import type { SandboxPod } from "./cluster/ground-truth.ts";
import type { SandboxClusters } from "./clusters.ts";
import type { GitHubHosts } from "./github/hosts.ts";
import type { Timeline } from "./timeline.ts";

/** The time that Rollcall has, from a node's warning, to withdraw the idle runners on it. */
export const WITHDRAWAL_TIME = 5 * SECOND;

export interface LateStart {
  runner: string;
  node: string;
  warnedAt: Millis;
  startedAt: Millis;
}

/** Follows every attempt at a job on our pods. GitHub knows neither its node nor when it really died. */
export class Attempts {
  readonly startedAfterWarning: LateStart[] = [];
  /** By runner. */
  readonly #running = new Map<string, { pod: SandboxPod; since: Millis }>();
  /** The time of those that are over, by pool. */
  readonly #spent = new Map<string | undefined, Millis>();

  constructor(
    private readonly timeline: Timeline,
    github: Pick<GitHubHosts, "onChange">,
    clusters: SandboxClusters,
  ) {
    github.onChange(({ kind, runner }) => {
      if (kind === "job-started") this.#start(clusters.pod(runner.name));
      else if (kind === "job-ended") this.#end(runner.name);
    });
  }

  /** How long the pool's runners have spent on jobs so far. */
  timeIn(pool: string): Millis {
    let total = this.#spent.get(pool) ?? 0;
    for (const { pod, since } of this.#running.values())
      if (pod.pool === pool) total += this.#ranFor(pod, since);
    return total;
  }

  #start(pod: SandboxPod | undefined): void {
    if (!pod?.node) return;
    const startedAt = this.timeline.now();
    const { name: node, warnedAt } = pod.node;
    this.#running.set(pod.name, { pod, since: startedAt });
    if (warnedAt !== undefined && startedAt - warnedAt > WITHDRAWAL_TIME) {
      this.startedAfterWarning.push({ runner: pod.name, node, warnedAt, startedAt });
    }
  }

  #end(runner: string): void {
    const attempt = this.#running.get(runner);
    if (!attempt) return;
    const { pod, since } = attempt;
    this.#running.delete(runner);
    this.#spent.set(pod.pool, (this.#spent.get(pod.pool) ?? 0) + this.#ranFor(pod, since));
  }

  #ranFor({ stoppedAt }: SandboxPod, since: Millis): Millis {
    return (stoppedAt ?? this.timeline.now()) - since;
  }
}
