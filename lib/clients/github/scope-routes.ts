import type { Scope } from "../../core/model/scope.ts";

/** The same calls have a route for each kind of scope. */
export const SCOPE_ROUTES = {
  organisation: {
    installation: "GET /orgs/{org}/installation",
    register: "POST /orgs/{org}/actions/runners/generate-jitconfig",
    registrationToken: "POST /orgs/{org}/actions/runners/registration-token",
    listRunners: "GET /orgs/{org}/actions/runners",
    readRunner: "GET /orgs/{org}/actions/runners/{runner_id}",
    removeRunner: "DELETE /orgs/{org}/actions/runners/{runner_id}",
    readDeprecation: "GET /orgs/{org}/actions/runners/deprecations/{version}",
    listGroups: "GET /orgs/{org}/actions/runner-groups",
  },
  repository: {
    installation: "GET /repos/{owner}/{repo}/installation",
    register: "POST /repos/{owner}/{repo}/actions/runners/generate-jitconfig",
    registrationToken: "POST /repos/{owner}/{repo}/actions/runners/registration-token",
    listRunners: "GET /repos/{owner}/{repo}/actions/runners",
    readRunner: "GET /repos/{owner}/{repo}/actions/runners/{runner_id}",
    removeRunner: "DELETE /repos/{owner}/{repo}/actions/runners/{runner_id}",
    readDeprecation: "GET /repos/{owner}/{repo}/actions/runners/deprecations/{version}",
    listGroups: undefined,
  },
  enterprise: {
    installation: undefined,
    register: "POST /enterprises/{enterprise}/actions/runners/generate-jitconfig",
    registrationToken: "POST /enterprises/{enterprise}/actions/runners/registration-token",
    listRunners: "GET /enterprises/{enterprise}/actions/runners",
    readRunner: "GET /enterprises/{enterprise}/actions/runners/{runner_id}",
    removeRunner: "DELETE /enterprises/{enterprise}/actions/runners/{runner_id}",
    readDeprecation: "GET /enterprises/{enterprise}/actions/runners/deprecations/{version}",
    listGroups: "GET /enterprises/{enterprise}/actions/runner-groups",
  },
} as const;

export type ScopeRoutes = (typeof SCOPE_ROUTES)[Scope["kind"]];

export function ownerAndRepo(repository: string): { owner?: string; repo?: string } {
  const [owner, ...rest] = repository.split("/");
  return { owner, repo: rest.join("/") };
}

/** What names the scope in its routes. */
export function pathParameters({ kind, name }: Scope): Record<string, string | undefined> {
  return { organisation: { org: name }, repository: ownerAndRepo(name), enterprise: { enterprise: name } }[
    kind
  ];
}
