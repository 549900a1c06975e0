import { FOLLOWS_WITHIN, type Guess, type PastRun } from "../model/look-ahead.ts";
import { type Millis, SECOND } from "../util/time.ts";

/** A guess must save a second of waiting for every two that its runners are expected to stand unused. */
const PRICE_OF_IDLING = 0.5;
/** Each run weighs this much of the next, so a changed workflow outweighs the old one within five runs. */
const DECAY = 0.85;
/** How long followers are waited for, once they are due: their queueing, and word of it. */
export const LINGER = FOLLOWS_WITHIN + 5 * SECOND;

/** What the pool's runners are like. */
export interface Terms {
  /** From a launch until the runner is online. */
  startTime: Millis;
  idleGrace: Millis;
}

/** So many runners are wanted between these times. */
export interface Prediction {
  runners: number;
  from: Millis;
  until: Millis;
}

/** Undefined if no guess would have paid in the job's last runs, or the job has failed. */
export function predict(guess: Guess, terms: Terms): Prediction | undefined {
  const { pastRuns, queuedAt, startedAt, ended } = guess;
  if (ended && !(ended.succeeded && startedAt !== undefined)) return undefined;
  const fromStart = bestPrediction(pastRuns, ([, duration]) => duration, -Infinity, terms);
  if (!fromStart) return undefined;
  // Runners for a short job's followers must be launched while it still waits, so they rest on its usual wait too.
  const isShort = fromStart.from <= 0;
  const fromQueue = isShort && bestPrediction(pastRuns, ([wait, duration]) => wait + duration, 0, terms);
  if (startedAt === undefined) return fromQueue ? shifted(fromQueue, queuedAt) : undefined;
  if (isShort && !fromQueue) return undefined;

  const prediction = shifted(fromStart, startedAt);
  if (!ended) return prediction;
  return prediction.from < ended.at
    ? { ...prediction, until: Math.min(prediction.until, ended.at + LINGER) }
    : undefined;
}

function shifted({ runners, from, until }: Prediction, by: Millis): Prediction {
  return { runners, from: from + by, until: until + by };
}

/** Tries the counts and the times that past runs suggest, and takes those that would have paid best in them. */
function bestPrediction(
  pastRuns: readonly PastRun[],
  endOf: (run: PastRun) => Millis,
  earliest: Millis,
  terms: Terms,
): Prediction | undefined {
  const runs = pastRuns.map((run, age) => ({ end: endOf(run), followers: run[2], weight: DECAY ** age }));
  const followed = runs.filter(({ followers }) => followers > 0);
  const ends = [...new Set(followed.map(({ end }) => end))];
  let best: { prediction?: Prediction; gain: number } = { gain: 0 };
  for (const runners of new Set(followed.map(({ followers }) => followers))) {
    for (const first of ends) {
      const from = Math.max(earliest, first - terms.startTime);
      for (const last of ends.filter((end) => end >= first)) {
        // A runner that has come online stays for its grace in any case.
        const until = Math.max(last + LINGER, from + terms.startTime + terms.idleGrace);
        const prediction = { runners, from, until };
        let gain = 0;
        for (const run of runs) gain += run.weight * gainOf(prediction, run, terms);
        if (gain > best.gain) best = { prediction, gain };
      }
    }
  }
  return best.prediction;
}

/** The wait that it would have saved in one run, less the price of its runners' unused time. */
function gainOf(
  { runners, from, until }: Prediction,
  { end, followers }: { end: Millis; followers: number },
  { startTime, idleGrace }: Terms,
): number {
  if (end <= from) return 0;
  const online = from + startTime;
  const used = end <= until ? Math.min(runners, followers) : 0;
  const dropped = Math.min(until, end + LINGER);
  const retired = dropped < online ? dropped : Math.max(dropped, online + idleGrace);
  const unused = used * Math.max(0, end - online) + (runners - used) * (retired - from);
  return used * Math.min(startTime, end - from) - PRICE_OF_IDLING * unused;
}
