import { MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import { timestamp } from "./objects.ts";
import { notSimulated } from "./refusals.ts";
import { shortageFor } from "./scheduler.ts";
import type { ClusterState, PodRecord } from "./state.ts";

// Karpenter's own figures.
const BATCH = SECOND;
const ROUND = 10 * SECOND;
const QUIET_FOR = { Nominated: 2 * MINUTE, FailedScheduling: 5 * MINUTE };
const NOMINATIONS = { perSecond: 5, atOnce: 10 };
/** After a launch fails for lack of capacity, that kind of instance is not tried for this long. */
const UNAVAILABLE_FOR = 3 * MINUTE;

const MESSAGES = {
  Nominated: "Pod should schedule on: nodeclaim/default",
  FailedScheduling: "Failed to schedule pod, no instance type has the required offering",
};
const SELECTOR = /^involvedObject\.name=(?<name>[^,]+),involvedObject\.uid=(?<uid>[^,]+)$/;

type Reason = keyof typeof QUIET_FOR;

interface History {
  unschedulable: { at: Millis; message: string | undefined };
  published: Map<Reason, { first: Millis; last: Millis; count: number }>;
  quietUntil: Partial<Record<Reason, Millis>>;
  nextLaunchAt: Millis;
}

function ofStall({ stalled }: PodRecord): object[] {
  if (!stalled) return [];
  const { reason, message, component, at } = stalled;
  return [{ type: "Warning", reason, message, source: { component }, lastTimestamp: timestamp(at) }];
}

/** The Events of pods that wait: the scheduler's, the kubelet's, and those that Karpenter would record. */
export class Events {
  private readonly histories = new WeakMap<PodRecord, History>();
  private readonly pending = new Map<PodRecord, History>();
  private round: { at: Millis; cancel: () => void } | undefined;
  private bucket = { tokens: NOMINATIONS.atOnce, at: 0 };

  constructor(private readonly state: ClusterState) {
    state.onPod((pod) => {
      if (pod.node || pod.gone) this.pending.delete(pod);
      else if (!this.histories.has(pod)) this.notice(pod);
    });
  }

  list(namespace: string, query: URLSearchParams): object {
    const selected = SELECTOR.exec(query.get("fieldSelector") ?? "")?.groups;
    if (!selected) throw notSimulated("listing Events other than by a pod's name and uid");
    const pod = this.state.pods.get(selected.uid ?? "");
    const found = pod && pod.name === selected.name && pod.object.metadata.namespace === namespace;
    const metadata = { resourceVersion: this.state.store.resourceVersion };
    return { kind: "EventList", apiVersion: "v1", metadata, items: found ? this.of(pod) : [] };
  }

  private of(pod: PodRecord): object[] {
    const { name, namespace, uid } = pod.object.metadata;
    return [...this.ofScheduling(pod), ...ofStall(pod)].map((event, index) => ({
      metadata: { name: `${name}.${index}`, namespace },
      involvedObject: { kind: "Pod", name, namespace, uid },
      ...event,
    }));
  }

  private ofScheduling(pod: PodRecord): object[] {
    const history = this.histories.get(pod);
    if (!history) return [];
    const byScheduler = {
      type: "Warning",
      reason: "FailedScheduling",
      message: history.unschedulable.message,
      reportingComponent: "default-scheduler",
      eventTime: new Date(history.unschedulable.at).toISOString(),
      lastTimestamp: null,
    };
    const byKarpenter = [...history.published].map(([reason, { first, last, count }]) => ({
      type: reason === "Nominated" ? "Normal" : "Warning",
      reason,
      message: MESSAGES[reason],
      source: { component: "karpenter" },
      eventTime: null,
      firstTimestamp: timestamp(first),
      lastTimestamp: timestamp(last),
      count,
    }));
    return [byScheduler, ...byKarpenter];
  }

  private notice(pod: PodRecord): void {
    const condition = pod.object.status.conditions?.find(({ reason }) => reason === "Unschedulable");
    if (!condition) return;
    const unschedulable = { at: this.state.now(), message: condition.message };
    const history: History = { unschedulable, published: new Map(), quietUntil: {}, nextLaunchAt: 0 };
    this.histories.set(pod, history);
    this.pending.set(pod, history);
    this.provisionWithin(BATCH);
  }

  private provisionWithin(delay: Millis): void {
    const at = this.state.now() + delay;
    if (this.round && this.round.at <= at) return;
    this.round?.cancel();
    this.round = { at, cancel: this.state.after(delay, () => this.provision()) };
  }

  private provision(): void {
    this.round = undefined;
    for (const [pod, history] of this.pending) this.publish(history, this.decide(pod, history));
    if (this.pending.size > 0) this.provisionWithin(ROUND);
  }

  /** A pod is nominated before its instance is asked for, so a launch that fails begins like any other. */
  private decide(pod: PodRecord, history: History): Reason {
    const shortage = shortageFor(pod);
    if (!shortage) return pod.unprovisionable ? "FailedScheduling" : "Nominated";
    const now = this.state.now();
    if (shortage !== pod.breakages.get("no-spot") || now < history.nextLaunchAt) return "FailedScheduling";
    history.nextLaunchAt = now + UNAVAILABLE_FOR;
    return "Nominated";
  }

  /** A nomination that the rate limit drops is not tried again any sooner. */
  private publish({ published, quietUntil }: History, reason: Reason): void {
    const now = this.state.now();
    if (now < (quietUntil[reason] ?? 0)) return;
    quietUntil[reason] = now + QUIET_FOR[reason];
    if (reason === "Nominated" && !this.takeToken(now)) return;
    const { first = now, count = 0 } = published.get(reason) ?? {};
    published.set(reason, { first, last: now, count: count + 1 });
  }

  private takeToken(now: Millis): boolean {
    const earned = ((now - this.bucket.at) / SECOND) * NOMINATIONS.perSecond;
    const tokens = Math.min(NOMINATIONS.atOnce, this.bucket.tokens + earned);
    if (tokens >= 1) this.bucket = { tokens: tokens - 1, at: now };
    return tokens >= 1;
  }
}
