import { inForce } from "../../core/scaling/schedule.ts";
import { MINUTE } from "../../core/util/time.ts";
import type { Result } from "../result.ts";
import { createWorld, type World } from "../world.ts";
import { type Miss, missedExpectations } from "./expectations.ts";
import { configsOf, type Scenario } from "./scenario.ts";
import { type Replayed, replay } from "./traffic/replay.ts";

export type Simulation = Result & { traffic?: Replayed; missed: Miss[] };

/** `watch` is given the world before time starts. It must only read, or the seed's result changes. */
export async function simulate(
  scenario: Scenario,
  seed: number,
  watch?: (world: World) => void,
): Promise<Simulation> {
  const later = configsOf(scenario).slice(1);
  const world = createWorld({
    config: scenario.config,
    later,
    world: scenario.world,
    start: scenario.start,
    seed,
  });
  world.addConfiguredRunnerGroups();
  followSchedules(world);
  watch?.(world);
  world.schedule(scenario.events);
  const replayed = scenario.traffic && replay(world, scenario.traffic);
  await world.runFor(scenario.duration);
  const result = world.result();
  return {
    ...result,
    ...(replayed && { traffic: replayed() }),
    missed: missedExpectations(scenario.expect, result),
  };
}

/** A pool is measured against the minimum in force, which a schedule changes only on the minute. */
function followSchedules({ host, meters, scheduler }: World): void {
  const follow = () => {
    for (const pool of host.deployment.pools.filter(({ schedules }) => schedules?.length))
      meters.pool(pool.name).setMinimum(inForce(pool, scheduler.now()).minRunners);
    scheduler.after(MINUTE, follow);
  };
  follow();
}
