import type { Agenda } from "../model/actions.ts";
import { hadJob, isUnderWay, type Runner } from "../model/runner.ts";

/** Marks the registrations that no queued job waits for. The jobs count on the runners that will be ready first. */
export function markSpares(supply: readonly Runner[], queued: number, { actions }: Agenda): void {
  const free = supply.filter((runner) => !hadJob(runner));
  const awaited = new Set(
    free
      .sort((a, b) => stepsLeft(a) - stepsLeft(b) || a.launchedAt - b.launchedAt)
      .slice(0, queued)
      .map(({ name }) => name),
  );
  let unserved = queued - free.length;
  for (const action of actions) {
    if (action.kind === "launch") {
      if (unserved-- <= 0) action.spare = true;
    } else if ((action.kind === "register" || action.kind === "create-pod") && !awaited.has(action.runner))
      action.spare = true;
  }
}

function stepsLeft(runner: Runner): number {
  const { launch, pod } = runner;
  if (isUnderWay(runner)) return 0;
  if (pod?.node !== undefined && !pod.waitingReason) return 1;
  return { launched: 2, created: 3, planned: 4 }[launch.stage];
}
