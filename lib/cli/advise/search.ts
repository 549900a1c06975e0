import { isDeepStrictEqual } from "node:util";
import type { Schedule } from "../../core/model/pool.ts";
import type { BusyHours } from "./busy-hours.ts";

/** A job takes 2 s to reach even a waiting runner, so below this more spares gain nothing. */
const SHORTEST_WAIT_SECONDS = 3;
/** Waits that differ by less than this share are taken as equal. */
const NOISE = 0.05;
/** Bisection stops within this share of the answer, as each step costs a replay. */
const PRECISION = 1 / 8;

export interface Setting {
  minRunners: number;
  schedules: Schedule[];
  lookAhead: boolean;
}

export interface Trial {
  setting: Setting;
  /** The mean. A job that never started counts until the end of the replay. */
  waitSeconds: number;
  neverStarted: number;
  nodeHours: number;
  meets: boolean;
}

/** What the replay with no spares showed of a pool. */
export interface Outlook {
  cold: Setting;
  mostSpares: number;
  /** The node hours of one runner that is kept throughout. */
  spareHours: number;
  hasFollowers: boolean;
  busyHours?: BusyHours;
}

/** Yields each setting to try, and is given how it did. */
type Search<Result = void> = Generator<Setting, Result, Trial>;

/** Undefined once the search is over. It starts afresh, so it goes on if a setting has missed in a later replay. */
export function nextToTry(outlook: Outlook, trials: readonly Trial[]): Setting | undefined {
  const steps = search(outlook);
  for (let step = steps.next(); !step.done; ) {
    const wanted = step.value;
    const trial = trials.find(({ setting }) => isDeepStrictEqual(setting, wanted));
    if (!trial) return wanted;
    step = steps.next(trial);
  }
  return undefined;
}

function* search({ mostSpares, spareHours, hasFollowers, busyHours, ...outlook }: Outlook): Search {
  const cold = yield outlook.cold;
  if (cold.meets) return;
  const ahead = hasFollowers ? yield { ...cold.setting, lookAhead: true } : cold;
  const base = ahead.meets || ahead.waitSeconds < cold.waitSeconds * (1 - NOISE) ? ahead : cold;
  const found = base.meets ? base : yield* fewestSpares(base, mostSpares);
  if (!found) return;
  const { minRunners, schedules, lookAhead } = found.setting;

  if (lookAhead) {
    // What looking ahead costs may buy enough spares to do without it.
    const spares = Math.min(mostSpares, Math.floor((found.nodeHours - cold.nodeHours) / spareHours));
    if (spares > 0) yield { ...cold.setting, minRunners: spares };
  }
  if (!busyHours || minRunners === 0) return;
  // Jobs outside the hours wait longer, which more spares within them may make up for.
  for (const spares of new Set([minRunners, Math.min(mostSpares, Math.ceil(minRunners * 1.5))])) {
    const trial = yield { ...base.setting, schedules: [...schedules, { ...busyHours, minRunners: spares }] };
    if (trial.meets || trial.nodeHours >= found.nodeHours) return;
  }
}

/** Doubles `minRunners` until the wait is met, and then bisects. */
function* fewestSpares(base: Trial, most: number): Search<Trial | undefined> {
  let [tooFew, enough] = [0, base];
  while (!enough.meets) {
    tooFew = enough.setting.minRunners;
    if (tooFew >= most || enough.waitSeconds < SHORTEST_WAIT_SECONDS) return undefined;
    enough = yield { ...base.setting, minRunners: Math.min(most, Math.max(1, 2 * tooFew)) };
  }
  while (enough.setting.minRunners - tooFew > Math.max(1, enough.setting.minRunners * PRECISION)) {
    const minRunners = Math.floor((tooFew + enough.setting.minRunners) / 2);
    const trial = yield { ...base.setting, minRunners };
    if (trial.meets) enough = trial;
    else tooFew = minRunners;
  }
  return enough;
}

/** The cheapest that meets the wait or, if none does, the cheapest of those that come nearest. */
export function best(trials: readonly Trial[]): Trial {
  const shortest = Math.min(...trials.map(({ waitSeconds }) => waitSeconds));
  const meeting = trials.filter(({ meets }) => meets);
  const nearest = trials.filter(({ waitSeconds }) => waitSeconds <= shortest * (1 + NOISE));
  return (meeting.length > 0 ? meeting : nearest).reduce((a, b) => (b.nodeHours < a.nodeHours ? b : a));
}
