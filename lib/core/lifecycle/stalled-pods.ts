import type { Runner } from "../model/runner.ts";
import type { Step } from "../step.ts";
import { act, all, hold, wakeAt } from "../step.ts";
import { count } from "../util/text.ts";
import { latest, MINUTE, type Millis } from "../util/time.ts";

const READ_EVERY = MINUTE;
/** Per `READ_EVERY`, since for each list the API server goes through all of the namespace's Events. */
const MOST_READS = 20;

/** Reads the Events of the pods that have had a node for a minute and have no container yet. */
export function readStalledPods(live: readonly Runner[], now: Millis): Step {
  const creating = live.filter(({ pod }) => pod?.creating);
  const nextReadAt = ({ pod, events }: Runner): Millis =>
    latest(0, pod?.scheduledAt, events?.readAt) + READ_EVERY;
  const wasRead = ({ pod, events }: Runner): boolean => (events?.readAt ?? 0) > (pod?.scheduledAt ?? 0);
  // One that has started since its read still counts.
  const recent = live.filter((runner) => wasRead(runner) && now < nextReadAt(runner));
  const toRead = creating
    .filter((runner) => nextReadAt(runner) <= now)
    .sort((a, b) => nextReadAt(a) - nextReadAt(b))
    .slice(0, Math.max(0, MOST_READS - recent.length));
  const unread = creating.filter(
    (runner) => wasRead(runner) && runner.events?.unread && !runner.pod?.waitingReason,
  );
  return all([
    act(toRead.map(({ name }) => ({ kind: "read-pod", runner: name, withEvents: true }))),
    wakeAt(creating.map(nextReadAt), now),
    unread.length > 0 &&
      hold(
        "events-unread",
        `No container has started for ${count(unread.length, "runner")}, and the Events that would say why cannot be read. Run rollcall doctor.`,
      ),
  ]);
}
