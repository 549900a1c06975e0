import { caConfigMapName, hooksAccountName } from "../core/model/names.ts";
import { makesJobPods, type PodCa, type PodOptions } from "../core/model/pod-options.ts";
import type { Config, PoolConfig } from "./schema.ts";
import { selectsWindows } from "./template.ts";

/** Ends in .crt, since update-ca-certificates takes no other file. */
export const CA_BUNDLE_KEY = "rollcall-ca.crt";

/** Undefined for a pool whose pods are its template and no more. */
export function podOptionsOf(name: string, pool: PoolConfig, config: Config): PodOptions | undefined {
  const { containerMode, dind, workVolumeClaim } = pool;
  const proxy = pool.proxy === false ? undefined : (pool.proxy ?? config.proxy);
  const options: PodOptions = {
    containerMode,
    dind,
    workVolumeClaim,
    hooksAccount: makesJobPods(pool) ? hooksAccountName(config.name, name) : undefined,
    proxy: proxy?.http || proxy?.https ? proxy : undefined,
    ca: caOf(pool, config),
  };
  return Object.values(options).some((option) => option !== undefined) ? options : undefined;
}

function caOf(pool: PoolConfig, { name, caBundle }: Config): PodCa | undefined {
  const shared = caBundle ? { configMap: caConfigMapName(name, caBundle), key: CA_BUNDLE_KEY } : undefined;
  const ca = pool.ca ?? shared;
  return ca && selectsWindows(pool.template) ? { ...ca, windows: true } : ca;
}
