import { isRemoved, phaseOf } from "../model/phase.ts";
import { isIdle, type Runner } from "../model/runner.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { rerunStep } from "../reruns/losses.ts";
import type { Step } from "../step.ts";
import { act, all, hold, retire, wakeAt } from "../step.ts";
import type { Millis } from "../util/time.ts";
import { iso, MINUTE } from "../util/time.ts";
import { dropUnusedSets, leaveTargets } from "./former-targets.ts";

const DRAIN_AFTER = 15 * MINUTE;

/** Whether nothing of the pool's is left in a cluster or at GitHub, its anchors aside. */
export function isVacated({ runners, scaleSets, setAside = [] }: Snapshot): boolean {
  // A row that was set aside may be of a busy runner, whose pod would go with the anchor.
  return runners.every(isRemoved) && scaleSets.length + setAside.length === 0;
}

/**
 * For a pool that is uninstalled or not in the configuration. It may be in the one that is being deployed, so at first
 * it is left be. It `yields` its spares even then, if another pool's job waits for a place under the cap.
 */
export function drain(live: readonly Runner[], snapshot: Snapshot, yields: boolean, now: Millis): Step {
  const { memory, overrides, runners, jobs, losses } = snapshot;
  const { uninstall } = overrides;
  const jobless = live.filter((runner) => phaseOf(runner) !== "busy");

  const drainsAt = memory.configuredAt + DRAIN_AFTER;
  if (!uninstall && now < drainsAt) {
    return all([
      wakeAt(drainsAt, now),
      hold(
        "not-configured",
        `The pool is not in the configuration. It launches nothing, and drains from ${iso(drainsAt)}.`,
      ),
      yields &&
        retire(
          jobless.filter((runner) => isIdle(runner) || runner.pod?.waitingReason),
          "yielded",
          now,
        ),
    ]);
  }

  const leave = leaveTargets(snapshot, true, now);
  const close = act({ kind: "close-pool" });
  if (!uninstall && isVacated(snapshot) && runners.length + jobs.length + losses.length === 0)
    return all([leave, close]);
  return all([
    leave,
    uninstall
      ? hold(
          "uninstalled",
          `${uninstall.by} uninstalled Rollcall at ${iso(uninstall.at)}. Running jobs finish, and no runner is launched.`,
        )
      : hold(
          "draining",
          "The pool is not in the configuration. Its jobs run to their end, and then it is removed.",
        ),
    uninstall && isVacated(snapshot) && memory.vacatedFor !== uninstall.at && close,
    retire(jobless, "surplus", now),
    act(jobs.map(({ id }) => ({ kind: "forget-job", job: id }))),
    rerunStep(snapshot, false, now),
    dropUnusedSets(undefined, snapshot, now),
  ]);
}
