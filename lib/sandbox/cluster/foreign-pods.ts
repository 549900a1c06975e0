import { newPod, newSecret } from "./defaults.ts";
import type { ForeignPods, SandboxPod } from "./ground-truth.ts";
import { JIT_CONFIG_VARIABLE, RUNNER_CONTAINER } from "./objects.ts";
import type { ClusterState } from "./state.ts";

export function addForeignPods(
  state: ClusterState,
  { count, namespace, labels, names }: ForeignPods,
): SandboxPod[] {
  if (!state.options.namespaces.includes(namespace))
    throw new Error(`The cluster has no namespace ${namespace}`);
  return Array.from({ length: count }, (_, index) => {
    const name = names?.[index] ?? `foreign-runner-${state.hex(12)}`;
    const env = [{ name: JIT_CONFIG_VARIABLE, valueFrom: { secretKeyRef: { name, key: "jitConfig" } } }];
    const pod = newPod(
      { name, namespace, labels, ...state.identity() },
      { restartPolicy: "Never", containers: [{ name: RUNNER_CONTAINER, image: "runner:1", env }] },
    );
    const ownerReferences = [{ apiVersion: "v1", kind: "Pod", name, uid: pod.metadata.uid }];
    const secret = newSecret(
      { name, namespace, labels, ownerReferences, ...state.identity() },
      { type: "Opaque", stringData: { jitConfig: "someone else's" } },
    );
    for (const object of [pod, secret]) {
      state.markForeign(object);
      state.store.put(object);
    }
    return state.recordOf(pod);
  });
}
