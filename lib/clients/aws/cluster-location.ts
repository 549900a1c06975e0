import type { Deployment } from "../../core/model/pool.ts";

export interface ClusterLocation {
  /** Its name in EKS. */
  name: string;
  /** The stack's when absent. */
  region?: string;
  /** Reached in the function's own role when absent. */
  roleArn?: string;
}

/** `key` is what a pool calls its cluster: a key of `clusters`, or else a name beside the stack. */
export function locateCluster(clusters: Deployment["clusters"], key: string): ClusterLocation {
  const { name = key, region, roleArn } = (Object.hasOwn(clusters, key) && clusters[key]) || {};
  return { name, region, roleArn };
}
