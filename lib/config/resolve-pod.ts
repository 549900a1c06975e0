import type { PodOptions } from "../core/pod-options.ts";
import type { Config, PoolConfig } from "./schema.ts";

/** Undefined for a pool whose pods are its template and no more. */
export function podOptionsOf(pool: PoolConfig, _config: Config): PodOptions | undefined {
  return pool.containerMode && { containerMode: pool.containerMode };
}
