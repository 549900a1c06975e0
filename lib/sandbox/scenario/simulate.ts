import type { Result } from "../result.ts";
import { createWorld } from "../world.ts";
import { type Miss, missedExpectations } from "./expectations.ts";
import type { Scenario } from "./scenario.ts";

export type Simulation = Result & { missed: Miss[] };

export async function simulate(scenario: Scenario, seed: number): Promise<Simulation> {
  const world = createWorld({ config: scenario.config, world: scenario.world, seed });
  world.addConfiguredRunnerGroups();
  world.schedule(scenario.events);
  await world.runFor(scenario.duration);
  const result = world.result();
  return { ...result, missed: missedExpectations(scenario.expect, result) };
}
