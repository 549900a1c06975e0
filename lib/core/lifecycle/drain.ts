import { dropUnusedSets } from "../../sources/scale-set/demand.ts";
import type { Agenda } from "../model/actions.ts";
import { hadJob, isIdle, type Runner } from "../model/runner.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { tendLosses } from "../reruns/losses.ts";
import { iso, MINUTE } from "../util/time.ts";
import { leaveTargets } from "./former-targets.ts";
import { isCleanedUp } from "./teardown.ts";

const DRAIN_AFTER = 15 * MINUTE;

/** Whether nothing of the pool's is left in a cluster or at GitHub, its anchors aside. */
export function isVacated({ runners, scaleSets, setAside = [] }: Snapshot): boolean {
  // A row that was set aside may be of a busy runner, whose pod would go with the anchor.
  return runners.every(isCleanedUp) && scaleSets.length + setAside.length === 0;
}

/**
 * A pool that is missing here may be in the configuration that is being deployed, so at first it is left be.
 * It `yields` its spares even then, if another pool's job waits for a place under the cap.
 */
export function drain(live: readonly Runner[], snapshot: Snapshot, yields: boolean, agenda: Agenda): void {
  const { state, runners, jobs, losses } = snapshot;
  const uninstall = state.overrides?.uninstall;
  const drainsAt = state.configuredAt + DRAIN_AFTER;
  if (!uninstall && !agenda.due(drainsAt)) {
    agenda.hold(
      "not-configured",
      `The pool is not in the configuration. It launches nothing, and drains from ${iso(drainsAt)}.`,
    );
    const spares = live.filter((runner) => isIdle(runner) || (runner.pod?.waitingReason && !hadJob(runner)));
    for (const { name } of yields ? spares : [])
      agenda.add({
        kind: "amend-runner",
        runner: name,
        changes: { retirement: { cause: "yielded", at: agenda.now } },
      });
    return;
  }
  leaveTargets(snapshot, true, agenda);
  if (uninstall) {
    agenda.hold(
      "uninstalled",
      `${uninstall.by} uninstalled Rollcall at ${iso(uninstall.at)}. Running jobs finish, and no runner is launched.`,
    );
    if (isVacated(snapshot) && state.vacatedFor !== uninstall.at) agenda.add({ kind: "close-pool" });
  } else if (isVacated(snapshot) && runners.length + jobs.length + losses.length === 0) {
    agenda.add({ kind: "close-pool" });
    return;
  } else {
    agenda.hold(
      "draining",
      "The pool is not in the configuration. Its jobs run to their end, and then it is removed.",
    );
  }
  for (const { name } of live.filter((runner) => !hadJob(runner)))
    agenda.add({
      kind: "amend-runner",
      runner: name,
      changes: { retirement: { cause: "surplus", at: agenda.now } },
    });
  for (const { id } of jobs) agenda.add({ kind: "forget-job", job: id });
  tendLosses(snapshot, false, agenda);
  dropUnusedSets(undefined, snapshot, agenda);
}
