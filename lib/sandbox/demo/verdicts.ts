import { outcomes } from "../ledger-summary.ts";
import type { World } from "../world.ts";

export interface Verdict {
  held: boolean;
  claim: string;
}

export function verdicts(world: World, pool: string, minRunners: number): Verdict[] {
  const { jobs, pools, startedAfterWarning } = world.result();
  const idle = pools[pool]?.idle;
  const counted = countedInterruptions(world, pool).length;
  return [
    {
      held: jobs.succeeded === jobs.queued,
      claim: `every job was served (${jobs.succeeded} of ${jobs.queued})`,
    },
    {
      held: jobs.lost + startedAfterWarning === 0,
      claim: `no job was lost (${jobs.lost}), or started on a node that was known to be going (${startedAfterWarning})`,
    },
    {
      held: counted === 0,
      claim: `no interruption was counted as a fault (${counted} of ${world.interrupted.length})`,
    },
    { held: idle === minRunners, claim: `the minimum came back by itself (${idle} idle of ${minRunners})` },
  ];
}

/** The runners that the sandbox interrupted and the ledger blames. */
function countedInterruptions(world: World, pool: string): string[] {
  const items = world.ledger.items();
  const endings = outcomes(items, pool);
  return world.interrupted.filter(
    (name) => endings.get(name)?.kind === "fault" || items.some(({ sk }) => sk === `fault#${name}`),
  );
}
