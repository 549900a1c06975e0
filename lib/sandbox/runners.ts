import { POOL_LABEL } from "../core/model/names.ts";
import type { Pod } from "./cluster/cluster.ts";
import type { SandboxNode, SandboxPod } from "./cluster/ground-truth.ts";
import { isFinished } from "./cluster/objects.ts";
import type { SandboxClusters } from "./clusters.ts";
import type { GitHubHosts } from "./github/hosts.ts";

export function poolOf(pod: Pod): string | undefined {
  return pod.metadata.labels?.[POOL_LABEL];
}

export function isHit(node: SandboxNode): boolean {
  return node.warned || node.silent || node.draining || node.gone;
}

/** The truth about our runners, joined from the simulated GitHub and clusters. It never reads the ledger. */
export class Runners {
  readonly #everRegistered = new WeakSet<SandboxPod>();

  constructor(
    private readonly github: Pick<GitHubHosts, "onChange" | "registration" | "registrations">,
    private readonly clusters: SandboxClusters,
  ) {
    github.onChange(({ kind, runner }) => {
      const pod = kind === "registered" && clusters.pod(runner.name);
      if (pod) this.#everRegistered.add(pod);
    });
  }

  /** The pods of a pool's live runners, oldest first. */
  live(pool: string): SandboxPod[] {
    return this.clusters.pods.filter((pod) => poolOf(pod.object) === pool && this.isLive(pod));
  }

  /** Ours and not ended, and registered, yet to register or still at its job. */
  isLive(pod: SandboxPod): boolean {
    if (pod.foreign || pod.gone || isFinished(pod.object) || pod.process?.state === "ended") return false;
    if (pod.process?.state === "busy" || this.github.registration(pod.name)) return true;
    return !this.#everRegistered.has(pod) && !pod.object.metadata.deletionTimestamp;
  }

  /** A runner that has died is offline from that instant, though GitHub takes a while to notice. */
  presence(pod: SandboxPod): "idle" | "busy" | "offline" {
    const state = pod.process?.state;
    if (pod.gone || (state !== "idle" && state !== "busy")) return "offline";
    return state === "busy" || this.github.registration(pod.name)?.online ? state : "offline";
  }

  /** Our pods, Secrets and registrations that belong to no live runner. */
  leaks(): string[] {
    const { pods, secrets } = this.clusters;
    const live = new Set(pods.filter((pod) => this.isLive(pod)).map(({ name }) => name));
    const leaked = (kind: string, things: readonly { name: string; foreign: boolean }[]) =>
      things.filter(({ name, foreign }) => !foreign && !live.has(name)).map(({ name }) => `${kind} ${name}`);
    const namedSecrets = secrets.map(({ object, foreign }) => ({ name: object.metadata.name, foreign }));
    return [
      ...leaked("pod", pods),
      ...leaked("Secret", namedSecrets),
      ...leaked("registration", this.github.registrations),
    ];
  }
}
