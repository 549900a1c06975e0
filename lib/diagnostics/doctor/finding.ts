/** In the order in which they are shown. */
export const CHECKS = [
  "credentials",
  "permissions",
  "events",
  "webhook",
  "deliveries",
  "rate-limit",
  "runner-group",
  "public-repositories",
  "cluster",
  "authentication",
  "rbac",
  "pod",
  "disruption-budget",
  "labels",
  "event-rules",
  "concurrency",
  "alarms",
  "reconciler",
  "faults",
  "runner-version",
  "scale-set",
  "smoke",
] as const;

export type Check = (typeof CHECKS)[number];

export type Verdict =
  | { result: "ok" | "skipped"; message: string }
  | { result: "warning" | "failed"; message: string; fix: string };

/** The subject is a scope's URL, an App, a cluster, `cluster/namespace`, a pool or a rule. */
export type Finding = { check: Check; subject: string } & Verdict;

export function ok(message: string): Verdict {
  return { result: "ok", message };
}

export function skipped(message: string): Verdict {
  return { result: "skipped", message };
}

export function warning(message: string, fix: string): Verdict {
  return { result: "warning", message, fix };
}

export function failed(message: string, fix: string): Verdict {
  return { result: "failed", message, fix };
}

export function needs(prerequisite: Check): Verdict {
  return skipped(`It needs the ${prerequisite} check to pass.`);
}

export function namespaceSubject({ cluster, namespace }: { cluster: string; namespace: string }): string {
  return `${cluster}/${namespace}`;
}

/** As many as one invocation can check at once. */
export const POOLS_PER_CHECK = 10;
