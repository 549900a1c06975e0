import { podObject } from "../../clients/kubernetes/objects.ts";
import { runnerName, templateHash } from "../../core/model/names.ts";
import type { Pool } from "../../core/model/pool.ts";
import type { Runner } from "../../core/model/runner.ts";
import type { Inspector } from "../inspector.ts";

/** The anchor may not exist yet, and admission does not look an owner up. */
const NO_ANCHOR = "00000000-0000-0000-0000-000000000000";

/** The pod that the pool would launch now, with no node to avoid. */
export function samplePod(
  { runtime }: Inspector,
  pool: Pool,
  { fallback, shielded }: { fallback: boolean; shielded: boolean },
): ReturnType<typeof podObject> {
  const owner = { deploymentId: runtime.deployment.id, pool: pool.name };
  const runner: Runner = {
    name: runnerName(owner.deploymentId, pool.name, runtime.random),
    target: pool.target,
    launchedAt: runtime.clock.now(),
    template: templateHash(pool),
    launch: { stage: "planned" },
    fallback,
  };
  return podObject(owner, pool, runner, NO_ANCHOR, { exclusion: [], shielded });
}
