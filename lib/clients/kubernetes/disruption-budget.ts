import { BUSY_LABEL } from "../../core/model/names.ts";
import type { Pool } from "../../core/model/pool.ts";

export interface DisruptionBudget {
  apiVersion: "policy/v1";
  kind: "PodDisruptionBudget";
  metadata: { name: string; namespace: string };
  spec: { selector?: object; [field: string]: unknown };
}

/** The one budget for the busy pods of a namespace's pools, unless all of them have turned it off. */
export function budgetFor(pools: readonly Pool[]): DisruptionBudget | undefined {
  const pool = pools.find(({ disruptionBudget }) => disruptionBudget);
  if (!pool?.disruptionBudget) return undefined;
  return {
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name: `${pool.disruptionBudget.toLowerCase()}-busy`, namespace: pool.target.namespace },
    // With neither count, no pod is expected and so no eviction is allowed. `maxUnavailable` and percentages fail to
    // sync for pods whose owner cannot be scaled, and a large `minAvailable` alerts as too few healthy pods for ever.
    spec: {
      selector: { matchLabels: { [BUSY_LABEL]: pool.disruptionBudget } },
      // Otherwise a pod on a dead node would hold the drain that is to clear it.
      unhealthyPodEvictionPolicy: "AlwaysAllow",
    },
  };
}
