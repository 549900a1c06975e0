import type { Pool } from "../core/pool.ts";
import { toMillis } from "./duration.ts";
import { patched } from "./fallback.ts";
import { rerunPolicy } from "./rerun.ts";
import { type Config, NO_FAILURE_LIMIT } from "./schema.ts";

export function resolvePools(config: Config): Pool[] {
  return Object.entries(config.pools).map(([name, pool]) => ({
    name,
    labels: withoutRepeats([name, ...pool.labels]),
    home: {
      cluster: config.cluster,
      namespace: pool.namespace,
      scope: config.github.url,
      ...(pool.source === "scale-set" && { source: pool.source }),
    },
    ...(pool.adoptScaleSet && { adoptScaleSet: true }),
    minRunners: pool.minRunners,
    ...(pool.maxRunners !== undefined && { maxRunners: pool.maxRunners }),
    ...(pool.runnerGroup !== undefined && { runnerGroup: pool.runnerGroup }),
    allowPublicRepositories: pool.allowPublicRepositories,
    ...(pool.failureLimit !== NO_FAILURE_LIMIT && { failureLimit: pool.failureLimit }),
    failureWindow: toMillis(pool.failureWindow),
    idleGrace: toMillis(pool.idleGrace),
    startTimeout: toMillis(pool.startTimeout),
    template: pool.template,
    ...(pool.rerunInterrupted !== false && { rerun: rerunPolicy(pool.rerunInterrupted) }),
    ...(pool.fallback !== undefined && {
      fallback: {
        template: patched(pool.template, pool.fallback.template),
        after: toMillis(pool.fallback.after),
        stormShare: pool.fallback.stormShare,
      },
    }),
  }));
}

/** GitHub ignores a label's case. */
function withoutRepeats(labels: string[]): string[] {
  const folded = labels.map((label) => label.toLowerCase());
  return labels.filter((label, index) => folded.indexOf(label.toLowerCase()) === index);
}
