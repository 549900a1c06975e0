import { brief } from "../util/text.ts";
import { latest, type Millis } from "../util/time.ts";
import { type KubernetesEvent, timeOf } from "./kubernetes-objects.ts";

const MOST_KEPT = 4;
/** The autoscalers record these as normal. Of all else, only warnings are worth keeping. */
const SCALING_REASONS = ["Nominated", "TriggeredScaleUp", "NotTriggerScaleUp"];
/** The kubelet has got past whatever it warned of before. */
const PROGRESS_REASONS = ["SuccessfulAttachVolume", "Pulling", "Pulled"];
/** Karpenter's `FailedScheduling` begins so. Its source is no guide, since EKS Auto Mode has another. */
const KARPENTER_REFUSAL = "Failed to schedule pod";

export interface PodEvent {
  reason: string;
  message: string;
  /** When it last happened, by its source's clock. */
  at: Millis;
}

export interface PodEvents {
  readAt: Millis;
  /** The latest of each reason, newest first. */
  latest: PodEvent[];
  /** The read at `readAt` failed, so `latest` is from an earlier one. */
  unread?: boolean;
}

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
