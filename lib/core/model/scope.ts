import type { JobObservation } from "./job.ts";
import type { Pool } from "./pool.ts";

/** Where runners register. */
export interface Scope {
  kind: "organisation" | "repository" | "enterprise";
  url: string;
  origin: string;
  /** `acme`, `acme/app`, or an enterprise's slug. */
  name: string;
}

export type Whereabouts = Pick<JobObservation, "repository" | "origin" | "enterprise">;

export const SCOPE_URL = /^(?<origin>\w+:\/\/[^/]+)\/(?<enterprise>enterprises\/)?(?<name>.+)$/;

/** Takes a URL as the configuration gives it: checked, and with no trailing slash. */
export function scopeOf(url: string): Scope {
  const { origin = "", enterprise, name = "" } = SCOPE_URL.exec(url)?.groups ?? {};
  if (enterprise) return { kind: "enterprise", url, origin, name };
  return { kind: name.includes("/") ? "repository" : "organisation", url, origin, name };
}

/** Of `acme` or `acme/app`, in lower case, since GitHub ignores a name's case. */
export function ownerOf(name: string): string {
  return name.replace(/\/.*/, "").toLowerCase();
}

/** The organisation or user that an App is installed in, as a URL. An enterprise has none. */
export function ownerUrlOf({ kind, origin, name }: Scope): string | undefined {
  return kind === "enterprise" ? undefined : `${origin}/${ownerOf(name)}`;
}

export function isInScope(job: Whereabouts, url: string): boolean {
  const { kind, origin, name } = scopeOf(url);
  const its = {
    organisation: ownerOf(job.repository),
    repository: job.repository,
    enterprise: job.enterprise,
  }[kind];
  return (job.origin ?? origin) === origin && its?.toLowerCase() === name.toLowerCase();
}

/** Which organisations an enterprise has is not known, so it may have any on its host. */
export function mayShareJobs(oneUrl: string, otherUrl: string): boolean {
  const [one, other] = [scopeOf(oneUrl.toLowerCase()), scopeOf(otherUrl.toLowerCase())];
  if (one.origin !== other.origin) return false;
  if (one.kind === other.kind) return one.name === other.name;
  return [one.kind, other.kind].includes("enterprise") || ownerOf(one.name) === ownerOf(other.name);
}

/** Undefined for the default group. A repository has no other. */
export function runnerGroupOf({ target, runnerGroup }: Pool): string | undefined {
  return scopeOf(target.scope).kind === "repository" ? undefined : runnerGroup;
}

export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

/** Of the runner group that every scope has. */
export const DEFAULT_GROUP_ID = 1;

/** GitHub knows a scale set by its name within a runner group, in any case. A repository has only one group. */
export function scaleSetKey(scope: string, runnerGroup: string | undefined, name: string): string {
  const group = scopeOf(scope).kind === "repository" ? undefined : runnerGroup;
  return JSON.stringify([scope, group ?? "default", name]).toLowerCase();
}
