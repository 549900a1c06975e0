import { PodWorker } from "./pod-worker.ts";
import type { ClusterState, NodeRecord, PodRecord } from "./state.ts";

/** Gives each bound pod a worker on its node. */
export class Kubelets {
  private readonly workers = new WeakMap<NodeRecord, Map<PodRecord, PodWorker>>();

  constructor(state: ClusterState) {
    state.onPod((pod, previous) => {
      const { node } = pod;
      if (!node) return;
      const workers = this.on(node);
      const worker = workers.get(pod);
      if (worker) worker.podChanged(previous);
      else if (!pod.gone) workers.set(pod, new PodWorker(state, pod, node));
      // A silent kubelet has not heard that the pod is gone, and runs it on.
      if (pod.gone && !node.silent) workers.delete(pod);
    });
  }

  on(node: NodeRecord): Map<PodRecord, PodWorker> {
    const workers = this.workers.get(node) ?? new Map<PodRecord, PodWorker>();
    this.workers.set(node, workers);
    return workers;
  }

  reconnect(node: NodeRecord): void {
    const workers = this.on(node);
    for (const [pod, worker] of workers) {
      worker.reconnect();
      if (pod.gone) workers.delete(pod);
    }
  }
}
