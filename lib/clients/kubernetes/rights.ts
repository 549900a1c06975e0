import { makesJobPods } from "../../core/model/pod-options.ts";
import type { Pool } from "../../core/model/pool.ts";
import { accountOf } from "./accounts.ts";

export interface Rule {
  apiGroups: [string];
  resources: [string];
  verbs: string[];
}

function rule(resource: string, verbs: string[], apiGroup = ""): Rule {
  return { apiGroups: [apiGroup], resources: [resource], verbs };
}

/** Only its Events say whether a node is on its way for a pod. Runners start without it. */
export const EVENTS_RULE = rule("events", ["list"]);

const NAMESPACE_RULES = [
  rule("pods", ["create", "get", "list", "watch", "delete", "patch"]),
  // For the last lines of a runner that failed before it had a job.
  rule("pods/log", ["get"]),
  EVENTS_RULE,
  // A runner's Secret is collected with the pod that owns it, so Rollcall never reads or deletes one.
  rule("secrets", ["create"]),
  rule("configmaps", ["create", "get", "delete"]),
];
export const CLUSTER_RULES = [rule("nodes", ["get", "list", "watch"])];

/** What the hooks leave behind has no owner and random names, so it is deleted by its label. */
const DELETE_JOB_PODS_RULES = [rule("pods", ["deletecollection"]), rule("secrets", ["deletecollection"])];
const DELETE_JOBS_RULE = rule("jobs", ["deletecollection"], "batch");

/** Lets `rollcall doctor` ask what the hooks' accounts may do in the namespace. A review stores nothing. */
const REVIEW_RULE = rule("localsubjectaccessreviews", ["create"], "authorization.k8s.io");

/** Lets `rollcall doctor` look for the disruption budget, and for a second one. Runners start without it. */
export const BUDGET_RULE = rule("poddisruptionbudgets", ["list"], "policy");

const MANAGE = ["get", "list", "create", "delete"];
const HOOKS_RULES = [
  rule("pods", MANAGE),
  rule("pods/exec", ["get", "create"]),
  rule("pods/log", ["get", "list", "watch"]),
  rule("secrets", MANAGE),
];
const HOOKS_JOBS_RULE = rule("jobs", MANAGE, "batch");

/** Rollcall's own rules in the namespace of these pools. */
export function namespaceRules(pools: readonly Pool[]): Rule[] {
  return [
    ...NAMESPACE_RULES,
    ...(pools.some(({ podOptions }) => makesJobPods(podOptions))
      ? [...DELETE_JOB_PODS_RULES, REVIEW_RULE]
      : []),
    ...(pools.some(runsStepsAsJobs) ? [DELETE_JOBS_RULE] : []),
  ];
}

/** For the accounts of a pool that makes job pods. */
export function hooksRules(pool: Pool): Rule[] {
  return [...HOOKS_RULES, ...(runsStepsAsJobs(pool) ? [HOOKS_JOBS_RULE] : [])];
}

function runsStepsAsJobs({ podOptions }: Pool): boolean {
  return podOptions?.containerMode === "kubernetes";
}

export function accountsOf({ template, fallback, podOptions = {} }: Pool): string[] {
  const templates = fallback ? [template, fallback.template] : [template];
  return [...new Set(templates.flatMap(({ spec }) => accountOf(spec, podOptions) ?? []))];
}
