import { DAY, type Millis, SECOND } from "../../../lib/core/util/time.ts";
import { COLD_WAIT, NODE_START, PICKUP, RUNNER_START } from "./traffic.ts";

const MOST_SPARES = 24;

export interface Fixed {
  minRunners: number;
  nodeKeep: Millis;
}

/** A job's arrival, and how long it runs. */
type Arrival = { at: Millis; runs: Millis };

/**
 * For each `minRunners`, the shortest `nodeKeep` that halves the wait, the cheapest first. A quick model of the
 * pool searches, since a replay takes minutes. It only says which settings to replay.
 */
export function settingsThatHalve(arrivals: readonly Arrival[]): Fixed[] {
  const found: (Fixed & { cost: Millis })[] = [];
  for (let minRunners = 0; minRunners <= MOST_SPARES && found.at(-1)?.nodeKeep !== 0; minRunners++) {
    const halves = (nodeKeep: Millis) => model(arrivals, { minRunners, nodeKeep }).wait <= COLD_WAIT / 2;
    if (!halves(DAY)) continue;
    let [low, nodeKeep] = [0, halves(0) ? 0 : DAY];
    while (nodeKeep - low > SECOND) {
      const middle = Math.round((low + nodeKeep) / 2 / SECOND) * SECOND;
      if (halves(middle)) nodeKeep = middle;
      else low = middle;
    }
    found.push({ minRunners, nodeKeep, cost: model(arrivals, { minRunners, nodeKeep }).cost });
  }
  return found.sort((a, b) => a.cost - b.cost).map(({ minRunners, nodeKeep }) => ({ minRunners, nodeKeep }));
}

/** Each job launches a runner, on an empty node if there is one, and takes the runner that is ready first. */
function model(
  arrivals: readonly Arrival[],
  { minRunners, nodeKeep }: Fixed,
): { wait: Millis; cost: Millis } {
  const ready: Millis[] = Array(minRunners).fill(0);
  let emptied: Millis[] = [];
  let [wait, cost] = [0, 0];
  for (const { at, runs } of arrivals) {
    const kept = emptied.filter((since) => at < since + nodeKeep);
    cost += (emptied.length - kept.length) * nodeKeep;
    emptied = kept.sort((a, b) => a - b);
    const since = emptied[0] <= at ? emptied.shift() : undefined;
    if (since !== undefined) cost += at - since - NODE_START;
    ready.push(at + RUNNER_START + (since === undefined ? NODE_START : 0));
    const online = ready.sort((a, b) => a - b).shift() ?? 0;
    cost += Math.max(0, at - online);
    wait += Math.max(0, online - at) + PICKUP;
    emptied.push(Math.max(at, online) + PICKUP + runs);
  }
  return { wait: wait / arrivals.length, cost };
}
