import { newPod, newSecret } from "./defaults.ts";
import type { SandboxPod } from "./ground-truth.ts";
import type { ClusterState } from "./state.ts";

const LABEL = "runner-pod";
const LONGEST_NAME = 63;

/** What a runner's container hooks do in the cluster. A story calls it where a job would. */
export class Hooks {
  constructor(private readonly state: ClusterState) {}

  /** A pod for the job or for one step, with a pull Secret. Neither has an owner. */
  start(runner: SandboxPod, kind: "workflow" | "step" = "workflow"): SandboxPod {
    const { state } = this;
    const metadata = (suffix: string) => ({
      name: runner.name.slice(0, LONGEST_NAME - suffix.length) + suffix,
      namespace: runner.object.metadata.namespace,
      labels: { [LABEL]: runner.name },
      ...state.identity(),
    });
    const secret = newSecret(metadata(`-secret-${state.hex(8)}`), { type: "Opaque", stringData: {} });
    const pod = newPod(metadata(kind === "step" ? `-step-${state.hex(8)}` : "-workflow"), {
      restartPolicy: "Never",
      containers: [{ name: "job", image: "job:1" }],
      imagePullSecrets: [{ name: secret.metadata.name }],
    });
    for (const object of [secret, pod]) {
      if (runner.foreign) state.markForeign(object);
      state.store.put(object);
    }
    return state.recordOf(pod);
  }

  /** The hooks delete with no grace. */
  stop(pod: SandboxPod): void {
    const { state } = this;
    const { metadata, spec } = pod.object;
    const secret = state.store.get("Secret", metadata.namespace, spec.imagePullSecrets?.[0]?.name ?? "");
    if (secret) state.store.remove(secret);
    if (!pod.gone) state.deletePod(state.recordOf(pod.object), 0);
  }
}
