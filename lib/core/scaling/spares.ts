import type { Action } from "../actions.ts";
import { hadJob, isUnderWay, type Runner } from "../model/runner.ts";
import type { Step } from "../step.ts";

/** Marks the registrations that no queued job waits for. The jobs count on the runners that will be ready first. */
export function markSpares(step: Step, supply: readonly Runner[], queued: number): Step {
  const free = supply.filter((runner) => !hadJob(runner));
  const awaited = new Set(
    free
      .sort((a, b) => stepsLeft(a) - stepsLeft(b) || a.launchedAt - b.launchedAt)
      .slice(0, queued)
      .map(({ name }) => name),
  );
  let unserved = queued - free.length;
  const actions = step.actions.map((action): Action => {
    if (action.kind === "launch") return unserved-- > 0 ? action : { ...action, spare: true };
    const isSpare =
      (action.kind === "register" || action.kind === "create-pod") && !awaited.has(action.runner);
    return isSpare ? { ...action, spare: true } : action;
  });
  return { ...step, actions };
}

function stepsLeft(runner: Runner): number {
  const { launch, pod } = runner;
  if (isUnderWay(runner)) return 0;
  if (pod?.node !== undefined && !pod.waitingReason) return 1;
  return { launched: 2, created: 3, planned: 4 }[launch.stage];
}
