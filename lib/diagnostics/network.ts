import type { Deployment } from "../core/model/pool.ts";
import type { Inspector } from "./inspector.ts";

export type GitHubAccess = Pick<Deployment, "origin" | "ownerUrl" | "proxy" | "caBundle">;

/** How the functions reach GitHub. A proxy's password is in the App's secret, not here. */
export function network({ runtime: { deployment } }: Inspector): GitHubAccess {
  const { origin, ownerUrl, proxy, caBundle } = deployment;
  return { origin, ownerUrl, proxy, caBundle };
}
