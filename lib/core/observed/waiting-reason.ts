import type { Blame, WaitingReason } from "../model/pod.ts";
import { brief } from "../util/text.ts";
import type { Millis } from "../util/time.ts";
import { conditionOf, type Pod } from "./kubernetes-objects.ts";
import { isStartError, runtimeBlame } from "./runtime-errors.ts";

const PULL_FAILURES = /^(ErrImagePull|ImagePullBackOff|RegistryUnavailable)$/;
const BAD_IMAGES = /^(InvalidImageName|ErrImageNeverPull|SignatureValidationFailed)$/;
const BAD_CONFIGS = /^(CreateContainerConfigError|CreateContainerError|RunContainerError)$/;

// Whole phrases, since a bare "429" or "503" could be part of a tag, a port or a digest.
const REGISTRY_UNAVAILABLE =
  /too ?many ?requests|rate limit|rate exceeded|QPS exceeded|RegistryUnavailable|internal server error|bad gateway|service unavailable|gateway time-?out|i\/o timeout|handshake timeout|deadline exceeded|context canceled|connection (reset|refused|timed out)|no route to host|network is unreachable|server misbehaving|temporary failure in name resolution|: EOF|unexpected EOF|no space left/i;

/** An image name that was right on someone's own machine. */
const NO_LOCAL_REGISTRY = /image "(localhost|127\.0\.0\.1)[:/].*connection refused/;

/** The kubelet could not reach the API server, which says nothing about the template. */
const NODE_SIDE_TIMEOUT = /failed to sync \w+ cache|timed out waiting|deadline exceeded/i;

export function waitingReasonOf(pod: Pod, runnerStarted: boolean, since: Millis): WaitingReason | undefined {
  const scheduled = conditionOf(pod, "PodScheduled");
  if (scheduled?.status === "False") {
    const cause = scheduled.reason === "SchedulingGated" ? "gated" : "unschedulable";
    return { blame: "outside", cause, detail: brief(scheduled.message ?? ""), since };
  }

  const inits = pod.status?.initContainerStatuses ?? [];
  for (const { name, state } of [...inits, ...(pod.status?.containerStatuses ?? [])]) {
    const reason = state?.waiting?.reason ?? "";
    const message = state?.waiting?.message ?? "";
    const blame = blameFor(reason, message, pod.metadata.name);
    if (blame) return { ...blame, detail: brief(`${name}: ${message || reason}`), since };
  }

  const looping = inits.find(
    ({ state }) => state?.terminated?.exitCode || state?.waiting?.reason === "CrashLoopBackOff",
  );
  if (!looping || runnerStarted) return undefined;
  const exit = looping.state?.terminated ?? looping.lastState?.terminated;
  if (isStartError(exit?.reason) && runtimeBlame(exit?.message ?? "") === "node")
    return {
      blame: "outside",
      cause: "runtime-failed",
      detail: brief(`${looping.name}: ${exit?.message}`),
      since,
    };
  const detail = brief(`${looping.name} keeps exiting`);
  return { blame: "pool", cause: "sidecar-failed", detail, since, container: looping.name };
}

function blameFor(reason: string, message: string, podName: string): Blame | undefined {
  if (
    PULL_FAILURES.test(reason) &&
    REGISTRY_UNAVAILABLE.test(`${reason} ${message}`) &&
    !NO_LOCAL_REGISTRY.test(message)
  ) {
    return { blame: "outside", cause: "registry-unavailable" };
  }
  if (PULL_FAILURES.test(reason) || BAD_IMAGES.test(reason)) return { blame: "pool", cause: "bad-image" };
  if (!BAD_CONFIGS.test(reason) || message === `secret "${podName}" not found`) return undefined;
  if (reason !== "CreateContainerConfigError" && runtimeBlame(message) === "node")
    return { blame: "outside", cause: "runtime-failed" };
  return NODE_SIDE_TIMEOUT.test(message)
    ? { blame: "outside", cause: "cluster-unavailable" }
    : { blame: "pool", cause: "bad-config" };
}

/** Before Kubernetes 1.32 a back-off names the image and not the error, so it adds nothing to the last error. */
export function isBareBackOff(waitingReason: WaitingReason): boolean {
  return /Back-off pulling image "[^"]*"$/.test(waitingReason.detail);
}
