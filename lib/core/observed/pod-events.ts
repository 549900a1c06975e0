import type { Blame, PodEvent, PodEvents, WaitingReason } from "../model/pod.ts";
import { brief } from "../util/text.ts";
import { latest, type Millis } from "../util/time.ts";
import { type KubernetesEvent, timeOf } from "./kubernetes-objects.ts";
import { runtimeBlame } from "./runtime-errors.ts";

const MOST_KEPT = 4;
/** The autoscalers record these as normal. Of all else, only warnings are worth keeping. */
const SCALING_REASONS = ["Nominated", "TriggeredScaleUp", "NotTriggerScaleUp"];
/** The kubelet has got past whatever it warned of before. */
const PROGRESS_REASONS = ["SuccessfulAttachVolume", "Pulling", "Pulled"];
/** Karpenter's `FailedScheduling` begins so. Its source is no guide, since EKS Auto Mode has another. */
const KARPENTER_REFUSAL = "Failed to schedule pod";

/** What a pod's Events add to its status, small enough for its row. `events` is undefined if the read failed. */
export function withEvents(
  known: PodEvents | undefined,
  events: readonly KubernetesEvent[] | undefined,
  readAt: Millis,
): PodEvents {
  if (!events) return { readAt, latest: known?.latest ?? [], unread: true };
  const progressAt = Math.max(
    ...events.filter(({ reason }) => PROGRESS_REASONS.includes(reason ?? "")).map(lastSeen),
  );
  const newestFirst = events
    .filter((event) => addsToStatus(event) && (event.type !== "Warning" || lastSeen(event) > progressAt))
    .map((event) => ({ reason: event.reason ?? "", message: event.message ?? "", at: lastSeen(event) }))
    .sort((a, b) => b.at - a.at);
  const kept = [...new Set(newestFirst.map(({ reason }) => reason))]
    .slice(0, MOST_KEPT)
    .flatMap((reason) => newestFirst.find((event) => event.reason === reason) ?? []);
  return {
    readAt,
    latest: kept.map(({ reason, message, at }) => ({ reason: brief(reason), message: brief(message), at })),
  };
}

function addsToStatus({ type, reason, message }: KubernetesEvent): boolean {
  // The scheduler's own repeats the PodScheduled condition, and is there even while a node boots.
  if (reason === "FailedScheduling") return message?.startsWith(KARPENTER_REFUSAL) ?? false;
  return type === "Warning" || SCALING_REASONS.includes(reason ?? "");
}

/** Each of the two Events APIs dates an event in fields of its own. */
function lastSeen({ metadata, lastTimestamp, eventTime, series }: KubernetesEvent): Millis {
  return (
    latest(0, timeOf(lastTimestamp), timeOf(eventTime), timeOf(series?.lastObservedTime)) ||
    (timeOf(metadata.creationTimestamp) ?? 0)
  );
}

const VOLUME_REASONS = ["FailedMount", "FailedAttachVolume", "FailedMapVolume"];

const SANDBOX_REASONS = ["FailedCreatePodSandBox", "NetworkNotReady", "FailedCreatePodContainer"];

/** Kubernetes mounts its own `kube-root-ca.crt` in every pod. */
const MISSING_SOURCE = /(secret|configmap) "(?!kube-root-ca\.crt")[^"]+" not found|references non-existent/i;

const MISSING_HANDLER = /no runtime for "[^"]+" is configured|RuntimeClass "[^"]+" not found/i;

/** Why a pod stays in ContainerCreating, which only its Events say. */
export function stallIn(events: PodEvents | undefined): WaitingReason | undefined {
  if (!events) return undefined;
  const stalls = events.latest.flatMap((event): WaitingReason[] => {
    const blame = blameFor(event);
    return blame ? [{ ...blame, detail: event.message, since: events.readAt }] : [];
  });
  return stalls.find(({ blame }) => blame === "pool") ?? stalls[0];
}

function blameFor({ reason, message }: PodEvent): Blame | undefined {
  const ofTemplate: Blame = { blame: "pool", cause: "bad-config" };
  if (VOLUME_REASONS.includes(reason))
    return MISSING_SOURCE.test(message) ? ofTemplate : { blame: "outside", cause: "volume-unavailable" };
  if (!SANDBOX_REASONS.includes(reason)) return undefined;
  if (MISSING_HANDLER.test(message) || runtimeBlame(message) === "template") return ofTemplate;
  return { blame: "outside", cause: /network|cni/i.test(message) ? "no-network" : "runtime-failed" };
}
