import { ownerOf } from "../../../core/model/scope.ts";
import type { HttpResponse } from "../../../runtime/runtime.ts";
import { organisation } from "../bodies/common.ts";
import { repositoryBody } from "../bodies/repository.ts";
import { DEFAULT_GROUP, type RunnerGroup } from "../directory.ts";
import { notFound, paged, type Route, refusal } from "../http.ts";
import type { Repositories } from "../repositories.ts";
import type { World } from "../world.ts";
import { GROUPED_SCOPES, inScopes, type ScopedRoute } from "./scoped.ts";

const GROUPS = "/actions/runner-groups";

export function runnerGroupRoutes(world: World, repositories: Repositories): Route[] {
  const list: ScopedRoute = {
    method: "GET",
    path: GROUPS,
    answer: ({ groups }, { url }) => paged(url, "runner_groups", groups, (group) => groupBody(group, url)),
  };
  const selected = (what: string, answer: (names: string[], url: URL) => HttpResponse): ScopedRoute => ({
    method: "GET",
    path: `${GROUPS}/{id}/${what}`,
    answer: ({ groups, address }, { url, params }) => {
      if (world.withheld.has("group-access")) return refusal(403, "Resource not accessible by integration");
      const group = groups.find(({ id }) => id === Number(params.id));
      if (!group) return notFound();
      const target = address.kind === "organisation" ? address.name : world.site.organisation;
      const names = (group.repositories ?? []).map((name) =>
        name.includes("/") ? name : `${target}/${name}`,
      );
      const isOwn = (name: string) => address.kind === "enterprise" || ownerOf(name) === ownerOf(target);
      return answer(names.filter(isOwn), url);
    },
  });
  const ofOrganisation = selected("repositories", (names, url) =>
    paged(url, "repositories", names, (name) => repositoryBody(repositories.ensure(name))),
  );
  const ofEnterprise = selected("organizations", (names, url) =>
    paged(url, "organizations", [...new Set(names.map(ownerOf))], (login) =>
      JSON.stringify(organisation(world.directory.addOwner(login))),
    ),
  );
  return [
    ...inScopes(world, list, GROUPED_SCOPES),
    ...inScopes(world, ofOrganisation, ["/orgs/{org}"]),
    ...inScopes(world, ofEnterprise, ["/enterprises/{enterprise}"]),
  ];
}

function groupBody(group: RunnerGroup, url: URL): string {
  return JSON.stringify({
    id: group.id,
    name: group.name,
    default: group.id === DEFAULT_GROUP.id,
    visibility: group.repositories ? "selected" : "all",
    allows_public_repositories: group.allowsPublicRepositories ?? false,
    inherited: false,
    restricted_to_workflows: false,
    runners_url: `${url.origin}${url.pathname}/${group.id}/runners`,
  });
}
