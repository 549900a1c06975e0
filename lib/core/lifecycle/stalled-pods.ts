import type { Agenda } from "../model/actions.ts";
import type { Runner } from "../model/runner.ts";
import type { PodEvent, PodEvents } from "../observed/pod-events.ts";
import type { Blame, WaitingReason } from "../observed/pod-facts.ts";
import { runtimeBlame } from "../observed/runtime-errors.ts";
import { count } from "../util/text.ts";
import { latest, MINUTE, type Millis } from "../util/time.ts";

const READ_EVERY = MINUTE;
/** Per `READ_EVERY`, since for each list the API server goes through all of the namespace's Events. */
const MOST_READS = 20;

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

/** Reads the Events of the pods that have had a node for a minute and have no container yet. */
export function readStalledPods(live: readonly Runner[], agenda: Agenda): void {
  const creating = live.filter(({ pod }) => pod?.creating);
  const lookedAt = ({ pod, events }: Runner): Millis => latest(0, pod?.scheduledAt, events?.readAt);
  const wasRead = ({ pod, events }: Runner): boolean => (events?.readAt ?? 0) > (pod?.scheduledAt ?? 0);
  const due = creating.filter((runner) => agenda.due(lookedAt(runner) + READ_EVERY));
  // One that has started since its read still counts.
  const recent = live.filter((runner) => wasRead(runner) && agenda.now < lookedAt(runner) + READ_EVERY);
  const room = Math.max(0, MOST_READS - recent.length);
  for (const { name } of due.sort((a, b) => lookedAt(a) - lookedAt(b)).slice(0, room))
    agenda.add({ kind: "read-pod", runner: name, withEvents: true });

  const unread = creating.filter(
    (runner) => wasRead(runner) && runner.events?.unread && !runner.pod?.waitingReason,
  );
  if (unread.length > 0) {
    agenda.hold(
      "events-unread",
      `No container has started for ${count(unread.length, "runner")}, and the Events that would say why cannot be read. Run rollcall doctor.`,
    );
  }
}
