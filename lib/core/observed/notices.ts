import type { InterruptionCause } from "../model/causes.ts";
import type { NoticeKind, Notices, WarningKind } from "../model/node.ts";
import type { Disruption } from "../model/pod.ts";
import { isIdle, type Runner } from "../model/runner.ts";
import { earliest, MINUTE, type Millis, SECOND } from "../util/time.ts";

const WARNINGS: Record<WarningKind, InterruptionCause> = {
  "spot-warning": "spot-reclaimed",
  "reservation-warning": "reservation-reclaimed",
  "scale-in": "scaled-in",
  maintenance: "maintenance",
};

/** A stopped instance can start again under its old id, so a notice concerns only the pods of its own time. */
const NOTICE_LIFE = 5 * MINUTE;

/** Repeats keep the first time. A notice of a later life of the instance replaces it. */
export function mergeNotices(known: Notices, observed: Notices): Notices {
  const merged = { ...known };
  for (const [kind, at] of Object.entries(observed) as [NoticeKind, Millis][]) {
    const before = known[kind] ?? at;
    merged[kind] = Math.abs(at - before) > NOTICE_LIFE ? Math.max(at, before) : Math.min(at, before);
  }
  return merged;
}

function notice(runner: Runner, at: Millis | undefined, cause: InterruptionCause): Disruption | undefined {
  const placedAt = runner.pod?.scheduledAt ?? runner.launchedAt;
  return at !== undefined && at > placedAt - NOTICE_LIFE ? { cause, at } : undefined;
}

/** An idle runner needs no kubelet, so while GitHub shows it online it is worth more than a pod that cannot start. */
export function outlastsNotReady(runner: Runner): boolean {
  return runner.node?.widespread === true && isIdle(runner);
}

/** The runner's node is going, but still runs. Maintenance that is not due by `now` is left out. */
export function warningFor(
  runner: Runner,
  notices: Notices | undefined,
  now = Infinity,
): Disruption | undefined {
  const leavingSince = outlastsNotReady(runner) ? undefined : runner.node?.leavingSince;
  if (!notices && leavingSince === undefined) return undefined;
  const warnings = Object.entries(WARNINGS).map(([kind, cause]) =>
    notice(runner, notices?.[kind as NoticeKind], cause),
  );
  return earliest([
    ...warnings.filter((warning) => warning?.cause !== "maintenance" || warning.at <= now),
    leavingSince !== undefined && { cause: "node-leaving", at: leavingSince },
  ]);
}

/** The runner's pod or node is lost. */
export function podOrNodeDisruption(runner: Runner, notices: Notices | undefined): Disruption | undefined {
  const { silentSince, goneAt } = runner.node ?? {};
  const stopped = notice(runner, notices?.stopped, "instance-stopped");
  const startedSince = stopped && (runner.pod?.startedAt ?? 0) > stopped.at + MINUTE;
  return earliest<Disruption>([
    !startedSince && stopped,
    // A pod is marked unready the same way on a node that is merely NotReady, so the node has the last word.
    !(runner.node && runner.pod?.disruption?.cause === "node-silent") && runner.pod?.disruption,
    silentSince !== undefined && !outlastsNotReady(runner) && { cause: "node-silent", at: silentSince },
    goneAt !== undefined && { cause: "node-gone", at: goneAt },
  ]);
}

/** A hint dooms only the runners that were there before it, and not those that replace one. */
export function isHinted(runner: Runner, notices: Notices | undefined, now: Millis): boolean {
  const at = runner.node?.hintedSince ?? notices?.hint;
  // A notice's time is rounded down to the second.
  return at !== undefined && at + SECOND >= runner.launchedAt && now >= (runner.ignoresHintsUntil ?? 0);
}
