import type { HttpResponse } from "../../../runtime/runtime.ts";
import type { RunnerScope } from "../directory.ts";
import { type Call, notFound, type Route } from "../http.ts";
import type { World } from "../world.ts";

export const GROUPED_SCOPES = ["/orgs/{org}", "/enterprises/{enterprise}"];
const ALL_SCOPES = [...GROUPED_SCOPES, "/repos/{org}/{repo}"];

export interface ScopedRoute extends Omit<Route, "answer" | "credential"> {
  answer(scope: RunnerScope, call: Call): HttpResponse;
}

/** The route under each kind of scope. */
export function inScopes({ site, directory }: World, route: ScopedRoute, prefixes = ALL_SCOPES): Route[] {
  const answer: Route["answer"] = (call) => {
    const { org, repo, enterprise } = call.params;
    const path = enterprise ? ["enterprises", enterprise] : [org, repo ?? []].flat();
    const scope = directory.scope([site.web, ...path].join("/"));
    return scope ? route.answer(scope, call) : notFound();
  };
  return prefixes.map((prefix) => ({ ...route, path: prefix + route.path, credential: "token", answer }));
}
