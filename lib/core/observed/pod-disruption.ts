import type { InterruptionCause } from "../model/causes.ts";
import type { Disruption } from "../model/pod.ts";
import { brief } from "../util/text.ts";
import { type Millis, SECOND } from "../util/time.ts";
import { conditionOf, isNativeSidecar, type Pod, timeOf } from "./kubernetes-objects.ts";
import { isStartError, runtimeBlame } from "./runtime-errors.ts";

export const OWN_STORAGE_LIMIT =
  /ephemeral local storage usage|local ephemeral storage limit|EmptyDir volume/i;

const CONDITION_CAUSES = new Map<unknown, InterruptionCause>([
  ["PreemptionByScheduler", "preempted"],
  ["DeletionByTaintManager", "tainted"],
  ["EvictionByEvictionAPI", "evicted"],
  ["DeletionByPodGC", "node-gone"],
]);

/** How long a kubelet may take to finish a deletion after the containers have stopped. */
const KUBELET_LAG = 10 * SECOND;
const DEFAULT_GRACE_SECONDS = 30;

/** What was done to the pod from outside, if the pod shows it. `stoppedAt` is when its first container failed. */
export function disruptionOf(pod: Pod, changedAt: Millis, stoppedAt = changedAt): Disruption | undefined {
  const target = conditionOf(pod, "DisruptionTarget");
  const marked = target?.status === "True" ? target : undefined;
  const markedAt = timeOf(marked?.lastTransitionTime) ?? changedAt;
  const detail = brief(pod.status?.message ?? marked?.message ?? "") || undefined;

  // The kubelet stops the containers first and writes its reason afterwards.
  const byKubelet = kubeletCause(pod);
  if (byKubelet) return { cause: byKubelet, at: Math.min(markedAt, stoppedAt), detail };
  const byRuntime = runtimeFailure(pod, stoppedAt);
  if (byRuntime && !(marked && markedAt <= byRuntime.at)) return byRuntime;
  if (marked) return { cause: CONDITION_CAUSES.get(marked.reason) ?? "disrupted", at: markedAt, detail };

  const deletedAt = deletionStart(pod);
  if (deletedAt !== undefined) return { cause: "deleted", at: deletedAt };
  return isSilent(pod) ? { cause: "node-silent", at: changedAt } : undefined;
}

function kubeletCause(pod: Pod): InterruptionCause | undefined {
  const reason = pod.status?.reason ?? "";
  const message = pod.status?.message ?? "";
  if (reason === "DeadlineExceeded" || OWN_STORAGE_LIMIT.test(message)) return undefined;
  if (reason === "Terminated" || reason === "NodeShutdown") return "node-shutdown";
  if (reason === "NodeLost") return "node-silent";
  if (reason === "Preempting") return "preempted";
  if (
    /^(OutOf|NodeAffinity|UnexpectedAdmissionError)/.test(reason) ||
    message.startsWith("Pod was rejected")
  ) {
    return "kubelet-refused";
  }
  if (reason === "Evicted") return "node-pressure";

  // What a kubelet reports for containers that it lost track of, as over a reboot.
  const lost = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])].some(
    ({ state }) => /^(ContainerStatus)?Unknown$/.test(state?.terminated?.reason ?? ""),
  );
  return lost && !pod.metadata.deletionTimestamp ? "node-shutdown" : undefined;
}

/** A native sidecar is tried again, so its failure to start ends nothing. */
function runtimeFailure(pod: Pod, stoppedAt: Millis): Disruption | undefined {
  for (const status of [
    ...(pod.status?.initContainerStatuses ?? []),
    ...(pod.status?.containerStatuses ?? []),
  ]) {
    const { reason, message, finishedAt } = status.state?.terminated ?? {};
    if (!isStartError(reason) || runtimeBlame(message ?? "") !== "node" || isNativeSidecar(pod, status))
      continue;
    const at = timeOf(finishedAt) ?? stoppedAt;
    // A deletion cancels a start that is under way, in the same words.
    if (at >= (deletionStart(pod) ?? Infinity)) return undefined;
    return { cause: "runtime-failed", at, detail: brief(`${status.name}: ${message}`) };
  }
  return undefined;
}

function deletionStart(pod: Pod): Millis | undefined {
  const deadline = timeOf(pod.metadata.deletionTimestamp);
  if (deadline === undefined) return undefined;
  const grace = pod.metadata.deletionGracePeriodSeconds;
  if (grace) return deadline - grace * SECOND;
  // The kubelet's closing delete overwrites the first one's time. The benefit of the doubt goes to the pool.
  return deadline - (pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS) * SECOND - KUBELET_LAG;
}

/** Only the node controller marks a pod unready while its containers read as ready. */
function isSilent(pod: Pod): boolean {
  const ready = conditionOf(pod, "Ready");
  return (
    ready?.status === "False" &&
    ready.reason !== "ReadinessGatesNotReady" &&
    conditionOf(pod, "ContainersReady")?.status === "True"
  );
}
