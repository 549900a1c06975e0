import type { Schedule } from "../../lib/core/model/pool.ts";
import { MINUTE } from "../../lib/core/util/time.ts";
import { START } from "../../lib/sandbox/world.ts";
import type { Dice } from "./dice.ts";
import { type PoolSetup, type Setup, STORM, WARM_UP } from "./setup.ts";

const ZONES = { UTC: 0, "Asia/Kolkata": 330 * MINUTE, "America/St_Johns": -210 * MINUTE };

/** Adds a cap across pools, which minimums often fill, and overflow, schedules and scaling on utilisation. */
export function asFleet(plain: Setup, dice: Dice, jobs: number): Setup {
  const setup = { ...structuredClone(plain), fleet: true };
  const served = Object.entries(setup.pools).filter(([name]) => name !== setup.deserted);
  for (const [name, pool] of served) {
    if (dice.chance(0.5)) pool.schedules = [drawSchedule(dice, pool)];
    // Without a maximum, a burst would be multiplied minute after minute.
    if (pool.maxRunners !== undefined && dice.chance(0.5)) {
      pool.utilisation = {
        scaleUpThreshold: dice.pick([0.6, 0.8]),
        scaleUpFactor: dice.pick([1.3, 2]),
        scaleDownDelay: dice.pick(["0s", "5m"]),
      };
    }
    const others = served.filter(([, other]) => other !== pool && other.source === pool.source);
    if (others.length === 0 || dice.chance(0.4)) continue;
    const [targetName, target] = dice.pick(others);
    pool.overflowTo = targetName;
    target.labels.push(name);
  }
  if (dice.chance(0.2)) return setup;
  // The tightest cap still clears the whole workload well within the calm.
  const cap = Math.max(sumOfMinimums(setup.pools), Math.ceil(jobs / dice.pick([25, 10])) + 3);
  setup.maxRunners = cap;
  if (dice.chance(0.6)) {
    const [, pool] = dice.pick(served);
    const room = cap - sumOfMinimums(setup.pools);
    pool.minRunners += room;
    if (pool.maxRunners !== undefined) pool.maxRunners += room;
  }
  return setup;
}

export function sumOfMinimums(pools: Record<string, PoolSetup>): number {
  return Object.values(pools).reduce((sum, { minRunners }) => sum + minRunners, 0);
}

/** It begins and ends within the storm, so the pool warms up and comes to rest at its own minimum. */
function drawSchedule(dice: Dice, { maxRunners }: PoolSetup): Schedule {
  const [timeZone, offset] = dice.pick(Object.entries(ZONES));
  const cron = (minutes: number): string => {
    const wall = new Date(START + WARM_UP + minutes * MINUTE + offset);
    return `${wall.getUTCMinutes()} ${wall.getUTCHours()} * * *`;
  };
  const from = dice.between(1, 15);
  const bounds = dice.chance(0.5)
    ? { minRunners: dice.between(0, Math.min(8, maxRunners ?? Infinity)) }
    : { maxRunners: dice.between(0, 4) };
  return { start: cron(from), end: cron(dice.between(from + 1, STORM / MINUTE)), timeZone, ...bounds };
}
