import { createWorld } from "../../../lib/sandbox/world.ts";
import { LOSSES } from "./losses.ts";

const MINIMUM = 6;

/** Seconds below the minimum in the sandbox, on its virtual clock, with one runner to a node. */
export async function simulatedShortfall(how: "spot" | "drain"): Promise<number> {
  const world = createWorld({
    config: { pools: { linux: { minRunners: MINIMUM } } },
    world: { podsPerNode: 1 },
  });
  await world.runFor("3m");
  const before = world.result().pools.linux.secondsBelowMin;
  for (let loss = 0; loss < LOSSES; loss++) {
    world.apply({ interrupt: { pool: "linux", how } });
    await world.runFor("3m");
  }
  const { interruptions, idle, secondsBelowMin } = world.result().pools.linux;
  if (interruptions !== LOSSES || idle !== MINIMUM) {
    throw new Error(
      `${LOSSES} losses by ${how} left ${idle} idle runners and ${interruptions} interruptions`,
    );
  }
  return secondsBelowMin - before;
}
