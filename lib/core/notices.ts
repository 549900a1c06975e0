import type { InterruptionCause } from "./causes.ts";
import type { Disruption } from "./pod-facts.ts";
import type { Runner } from "./runner.ts";
import { earliest, MINUTE, type Millis } from "./time.ts";

/** What AWS has said of one instance: the time at which each kind of notice was issued. */
export type Notices = Partial<Record<NoticeKind, Millis>>;

export type NoticeKind = "spot-warning" | "rebalance-hint" | "stopped";

/** A stopped instance can start again under its old id, so a notice concerns only the pods of its own time. */
const NOTICE_LIFE = 5 * MINUTE;

/** Repeats keep the first time. A notice of a later life of the instance replaces it. */
export function mergeNotices(known: Notices, news: Notices): Notices {
  const merged = { ...known };
  for (const [kind, at] of Object.entries(news) as [NoticeKind, Millis][]) {
    const before = known[kind] ?? at;
    merged[kind] = Math.abs(at - before) > NOTICE_LIFE ? Math.max(at, before) : Math.min(at, before);
  }
  return merged;
}

function notice(runner: Runner, at: Millis | undefined, cause: InterruptionCause): Disruption | undefined {
  const placedAt = runner.pod?.scheduledAt ?? runner.launchedAt;
  return at !== undefined && at > placedAt - NOTICE_LIFE ? { cause, at } : undefined;
}

/** The runner's node is going, but still runs. */
export function warningFor(runner: Runner, notices: Notices | undefined): Disruption | undefined {
  const leavingSince = runner.node?.leavingSince;
  return earliest([
    notice(runner, notices?.["spot-warning"], "spot-reclaimed"),
    leavingSince !== undefined && { cause: "node-leaving", at: leavingSince },
  ]);
}

/** The runner's pod or node is lost. */
export function lossOf(runner: Runner, notices: Notices | undefined): Disruption | undefined {
  const { silentSince, goneAt } = runner.node ?? {};
  const stopped = notice(runner, notices?.stopped, "instance-stopped");
  const startedSince = stopped && (runner.pod?.startedAt ?? 0) > stopped.at + MINUTE;
  return earliest<Disruption>([
    !startedSince && stopped,
    runner.pod?.disruption,
    silentSince !== undefined && { cause: "node-silent", at: silentSince },
    goneAt !== undefined && { cause: "node-gone", at: goneAt },
  ]);
}

export function isHinted(runner: Runner, notices: Notices | undefined, now: Millis): boolean {
  const at = notices?.["rebalance-hint"];
  return at !== undefined && at >= runner.launchedAt && now >= (runner.ignoresHintsUntil ?? 0);
}
