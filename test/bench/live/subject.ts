import type { Millis } from "../../../lib/core/util/time.ts";
import type { KubeletNode } from "../../integration/support/kubelet.ts";
import type { Site } from "./site.ts";

export interface Bounds {
  /** Default: 0. */
  minRunners?: number;
  /** Default: no cap. */
  maxRunners?: number;
}

/** A controller with one pool. It stops with its site. */
export interface Subject {
  /** The pool's `runs-on` label. */
  label: string;
  /** Every pod in it is one of the pool's runners. */
  namespace: string;
  /** The Kubernetes group that its writes come from. */
  group: string;
  stop(): Promise<void>;
}

export interface Contender<Started extends Subject = Subject> {
  /** For the names of measures. */
  name: string;
  /** Resolves when it is ready for a job. */
  start(site: Site, bounds?: Bounds): Promise<Started>;
}

export const LABEL = "linux";
const RUNNER_NODE = { role: "runners" };

/** Every subject's runners are the same, and stay pending until `addRunnerNodes`. */
export const TEMPLATE = {
  spec: {
    restartPolicy: "Never",
    nodeSelector: RUNNER_NODE,
    containers: [{ name: "runner", image: "never-pulled" }],
  },
};

export function addRunnerNodes({ kubelet }: Site, count: number, pods?: number): Promise<KubeletNode[]> {
  return Promise.all(Array.from({ length: count }, () => kubelet.addNode({ labels: RUNNER_NODE, pods })));
}

export interface Launch {
  podAt: Millis;
  /** When it had both its pod and its Secret. */
  startableAt?: Millis;
}

/** Each pod that the subject has ever had, oldest first. */
export function launches({ pods, secrets }: Site, { namespace }: Subject): Launch[] {
  return [...pods.appearedAt]
    .filter(([key]) => key.startsWith(`${namespace}/`))
    .map(([key, podAt]) => {
      const secretAt = secrets.appearedAt.get(key);
      return { podAt, startableAt: secretAt && Math.max(podAt, secretAt) };
    });
}
