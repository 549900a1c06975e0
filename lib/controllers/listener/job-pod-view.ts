import { JOB_POD_LABEL } from "../../core/model/names.ts";
import type { NodeFacts } from "../../core/model/node.ts";
import type { Pod } from "../../core/observed/kubernetes-objects.ts";
import { podFacts } from "../../core/observed/pod-facts.ts";
import type { Observation } from "../../ledger/facts/observe.ts";
import type { Clock } from "../../runtime/runtime.ts";
import type { Sink } from "./follow.ts";
import type { Recorder } from "./recorder.ts";

interface KnownJobPod {
  pool: string;
  runner: string;
  namespace: string;
  node?: string;
  digest: string;
}

/** The job pods of our runners in one cluster. It passes on only what has changed. */
export class JobPodView {
  private readonly pods = new Map<string, KnownJobPod>();

  constructor(
    private readonly clock: Clock,
    private readonly recorder: Recorder,
    private readonly nodes: ReadonlyMap<string, NodeFacts>,
  ) {}

  sink(namespace: string, poolOf: (runner: string) => string | undefined): Sink<Pod> {
    const see = (pod: Pod): void => {
      const runner = pod.metadata.labels?.[JOB_POD_LABEL] ?? "";
      const pool = poolOf(runner);
      if (pool !== undefined) this.seePod(pod, { pool, runner, namespace });
    };
    return {
      replace: (pods) => {
        const listed = new Set(pods.map(({ metadata }) => metadata.name));
        for (const [name, known] of this.pods) {
          if (known.namespace === namespace && !listed.has(name)) this.miss(name);
        }
        for (const pod of pods) see(pod);
      },
      change: (pod, deleted) => {
        see(pod);
        if (deleted) this.miss(pod.metadata.name);
      },
    };
  }

  seeNode(name: string, node: NodeFacts): void {
    for (const { pool, runner, node: on } of this.pods.values()) {
      if (on === name)
        this.recorder.tell({ pool, runner, observations: [{ of: "job-node", name, node, at: node.seenAt }] });
    }
  }

  private seePod(pod: Pod, owner: Omit<KnownJobPod, "digest">): void {
    const { node: name, over, shielded, budget, disruption, stop, sidecarStop } = podFacts(pod, 0);
    const digest = JSON.stringify([name, over, shielded, budget, disruption?.cause, stop, sidecarStop]);
    if (digest === this.pods.get(pod.metadata.name)?.digest) return;
    this.pods.set(pod.metadata.name, { ...owner, node: name, digest });
    const at = this.clock.now();
    const node = this.nodes.get(name ?? "");
    const observations: Observation[] = [{ of: "job-pod", pod, at }];
    if (name && node) observations.push({ of: "job-node", name, node, at });
    this.recorder.tell({ pool: owner.pool, runner: owner.runner, observations });
  }

  private miss(name: string): void {
    const known = this.pods.get(name);
    if (!known) return;
    this.pods.delete(name);
    const { pool, runner } = known;
    this.recorder.tell({
      pool,
      runner,
      observations: [{ of: "missing-job-pod", name, at: this.clock.now() }],
    });
  }
}
