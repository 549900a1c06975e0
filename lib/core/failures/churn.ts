import { inWords } from "../model/causes.ts";
import type { LimitState } from "../model/pool-state.ts";
import { hadJob, type Runner } from "../model/runner.ts";
import { goneUntoldAt } from "../scaling/taken.ts";
import { hold, NOTHING } from "../step.ts";
import { doubling, latest, MINUTE, type Millis, SECOND } from "../util/time.ts";
import { type Pace, ROUND_SIZE } from "./limit.ts";

const CHURN_GENERATIONS = 3;
/** Churn is nobody's fault, so a job waits for it only as long as keeps GitHub from being hammered. */
const LONGEST_GAP = { forJobs: 10 * SECOND, forSpares: MINUTE };

/** The pace while replacements keep ending young, with no job and no fault. `unserved` jobs have no runner. */
export function churnPace(
  limit: LimitState,
  runners: readonly Runner[],
  unserved: number,
  now: Millis,
): Pace {
  const churned = runners.filter((runner) => hasChurned(runner, limit, now));
  const generations = generationsOf(churned);
  const last = churned.at(-1)?.ending;
  if (generations < CHURN_GENERATIONS || !last || last.kind === "finished") {
    return { most: Infinity, notBefore: 0, backingOff: false, step: NOTHING };
  }
  const step = hold(
    "churn",
    `New runners keep ending without a job, one because ${inWords(last)}. Launching more slowly.`,
  );
  const longest = unserved > 0 ? LONGEST_GAP.forJobs : LONGEST_GAP.forSpares;
  return {
    most: unserved > 0 ? Math.min(unserved, ROUND_SIZE) : ROUND_SIZE,
    notBefore: (limit.lastLaunchAt ?? 0) + doubling(5 * SECOND, generations - CHURN_GENERATIONS + 1, longest),
    backingOff: false,
    step,
  };
}

/** The longest line of runners in which each was launched after the one before had gone. One storm makes one. */
function generationsOf(churned: readonly Runner[]): number {
  const goneAt = ({ retirement, ending, launchedAt }: Runner): Millis =>
    Math.max(launchedAt + 1, Math.min(retirement?.at ?? Infinity, ending?.at ?? Infinity));
  let [generations, since] = [0, -Infinity];
  for (const runner of churned.toSorted((a, b) => goneAt(a) - goneAt(b))) {
    if (runner.launchedAt >= since) [generations, since] = [generations + 1, goneAt(runner)];
  }
  return generations;
}

function hasChurned(runner: Runner, limit: LimitState, now: Millis): boolean {
  const { ending, launchedAt } = runner;
  return (
    ending !== undefined &&
    ["interrupted", "dropped", "waiting", "unsettled"].includes(ending.kind) &&
    !hadJob(runner) &&
    goneUntoldAt(runner, now) === undefined &&
    launchedAt > (limit.provenLaunch ?? -Infinity) &&
    ending.at - latest(launchedAt, runner.pod?.startedAt) <= MINUTE
  );
}
