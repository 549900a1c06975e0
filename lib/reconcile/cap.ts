import { type Cap, type Need, poolsToWake, withNeed } from "../core/cap.ts";
import type { Plan } from "../core/plan.ts";
import { hadJob } from "../core/runner.ts";
import { same } from "../core/same.ts";
import { standBack } from "../ledger/ledger.ts";
import { slots } from "../ledger/slots.ts";
import { settleAll } from "../settle.ts";
import type { Pass } from "./pass.ts";

/** Plans as if there were no cap across pools, claims what that needs, and plans again if it is granted less. */
export async function planWithinCap(
  pass: Pass,
  queued: number,
  planWith: (allowance?: number) => Plan,
): Promise<Plan> {
  const free = planWith();
  const most = pass.services.runtime.deployment.maxRunners;
  if (most === undefined) return free;

  const { counts, actions } = free;
  const has =
    counts?.supply ??
    [...pass.partition.runners.values()].filter((runner) => !runner.ending && hadJob(runner)).length;
  // A pool that is paused or obstructed launches little, and so keeps little from the others.
  const wants = Math.min(counts?.wanted ?? has, has + actions.filter(({ kind }) => kind === "launch").length);
  const granted = await claim(pass, most, {
    pool: pass.owner.pool,
    floor: pass.pool?.minRunners ?? 0,
    wants,
    has,
  });
  // A pool over its share shrinks as its jobs end. No runner that is under way is taken from a job that waits.
  return granted >= wants || !counts
    ? free
    : planWith(Math.max(granted, Math.min(has, counts.busy + Math.min(queued, counts.underWay))));
}

async function claim({ services: { ledger, runtime } }: Pass, most: number, need: Need): Promise<number> {
  const pools = runtime.deployment.pools.map(({ name }) => name);
  let changed = false;
  const change = ({ claims }: Cap = { claims: [] }): Cap => {
    const next = withNeed({ claims }, most, pools, need, runtime.clock.now());
    changed = !same(next.claims, claims);
    return next;
  };
  const cap = await ledger.update(slots.cap(), change, undefined, standBack(runtime));
  const toWake = cap && changed ? poolsToWake(cap, most, pools) : [];
  await settleAll(toWake.filter((pool) => pool !== need.pool).map((pool) => runtime.queue.send({ pool })));
  return cap?.claims.find(({ pool }) => pool === need.pool)?.granted ?? 0;
}
