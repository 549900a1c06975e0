/** Every cause that an ending or a hold can have, with the words that a person is given for it. */

const RUNTIME_FAILED = "its node's container runtime failed";
const START_TIMEOUT = "it did not come online in time";

export const INTERRUPTIONS = {
  "spot-reclaimed": "EC2 reclaimed its spot instance",
  "reservation-reclaimed": "EC2 took back its instance's capacity reservation",
  maintenance: "AWS has scheduled maintenance for its instance",
  "scaled-in": "its Auto Scaling group is terminating its instance",
  "instance-stopped": "its instance was stopped or terminated",
  evicted: "it was evicted, as by a drain or an autoscaler",
  preempted: "a pod of higher priority took its room",
  tainted: "its node was given a taint that it does not tolerate",
  "node-pressure": "its node ran short of a resource",
  "node-shutdown": "its node shut down",
  "node-leaving": "its node is not ready, or is being taken out of the cluster",
  "node-silent": "its node stopped answering",
  "node-gone": "its node is gone",
  "kubelet-refused": "its node refused it",
  "runtime-failed": RUNTIME_FAILED,
  disrupted: "Kubernetes disrupted it",
  deleted: "someone else deleted its pod",
  vanished: "its pod vanished",
} as const;

/** Positive evidence against the pool's own configuration. */
export const FAULTS = {
  crashed: "the runner exited with an error",
  "outdated-version": "GitHub no longer accepts this version of the runner",
  "start-error": "the runner's command could not be started",
  "out-of-memory": "it passed its memory limit",
  "own-storage-limit": "it passed its own storage limit",
  "init-failed": "an init container failed",
  "sidecar-failed": "a sidecar failed",
  "bad-image": "an image cannot be pulled",
  "bad-config": "a container cannot be created",
  "spec-refused": "the API server refused the pod",
  "start-timeout": START_TIMEOUT,
  "never-online": "it exited without ever coming online",
} as const;

/** Ways to stop that a healthy runner shares with a broken one. */
export const UNCLEAR = {
  "exit-0": "the runner exited with code 0, as it does after a job and after a fatal error",
  signal: "the runner was stopped by a signal",
  "deadline-exceeded": "the template's activeDeadlineSeconds passed",
} as const;

export const WAITS = {
  unschedulable: "no node can take the pod",
  gated: "a scheduling gate holds the pod",
  "quota-full": "the namespace's quota is full",
  "registry-unavailable": "the image registry is throttling or unavailable",
  "runtime-failed": RUNTIME_FAILED,
  "no-network": "its node cannot set up the pod's network",
  "volume-unavailable": "a volume cannot be attached or mounted",
  "start-timeout": START_TIMEOUT,
  "admission-unavailable": "an admission webhook does not answer",
  "namespace-missing": "the namespace is missing; apply the output of `rollcall manifests`",
  "cluster-forbidden": "Rollcall lacks rights in the cluster; apply the output of `rollcall manifests`",
  "cluster-unauthorized":
    "the cluster rejects Rollcall's token; check its access entry and authentication mode",
  "cluster-refused": "the API server refused the request",
  "cluster-unavailable": "the Kubernetes API server is unavailable",
  "github-unavailable": "GitHub is unavailable",
  "github-rate-limited": "GitHub's rate limit is used up",
  "github-credentials": "GitHub does not accept Rollcall's credentials",
  "github-refused": "GitHub refused the request",
  "not-registered": "it could not be registered in time",
  "no-capacity": "no node could take the pod, so the fallback template is used",
  "avoided-nodes": "only nodes that it had to avoid had room",
} as const;

export const DROPS = {
  ...UNCLEAR,
  deregistered: "GitHub dropped its registration",
  offline: "it went offline and stayed so",
  stray: "it was a registration without a pod",
  "maybe-busy": "it stopped, and may have had a job that nobody reported",
} as const;

export const RETIREMENTS = {
  surplus: "it was no longer needed",
  yielded: "another pool's job needed its place under the cap",
  outdated: "the pool's template changed",
  aged: "it had been idle for maxIdleAge",
  "fallback-over": "the pool has returned from its fallback template",
  doomed: "its node was at risk",
  stalled: "it sat idle while a matching job waited",
} as const;

export type InterruptionCause = keyof typeof INTERRUPTIONS;
export type FaultCause = keyof typeof FAULTS;
export type UnclearCause = keyof typeof UNCLEAR;
export type WaitCause = keyof typeof WAITS;
export type DropCause = keyof typeof DROPS;
export type RetirementCause = keyof typeof RETIREMENTS;

const WORDS = { ...INTERRUPTIONS, ...FAULTS, ...WAITS, ...DROPS, ...RETIREMENTS };

export type Cause = keyof typeof WORDS;

export function inWords({ cause, detail }: { cause: Cause; detail?: string }): string {
  // A stored cause may be a later release's.
  const words = WORDS[cause] ?? cause;
  return detail ? `${words} (${detail})` : words;
}

export function isUnclear(cause: Cause): cause is UnclearCause {
  return cause in UNCLEAR;
}
