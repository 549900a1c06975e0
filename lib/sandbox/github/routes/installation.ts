import type { HttpResponse } from "../../../runtime/runtime.ts";
import type { Auth } from "../auth.ts";
import { LONG_AGO, owner, stamp } from "../bodies/common.ts";
import { repositoryBody } from "../bodies/repository.ts";
import { notFound, paged, type Route, refusal, reply } from "../http.ts";
import type { Repositories } from "../repositories.ts";
import type { Site } from "../types.ts";
import { ORGANISATION_ID, type World } from "../world.ts";

function grant({ app, withheld }: World): object {
  const permissions = {
    ...app.grant.permissions,
    ...(withheld.has("actions-write") && { actions: "read" }),
    ...(withheld.has("checks-read") && { checks: undefined }),
  };
  return { permissions, repository_selection: app.repositorySelection };
}

export function installationRoutes(world: World, auth: Auth, repositories: Repositories): Route[] {
  const { directory } = world;
  const installation = (site: Site): string =>
    JSON.stringify({
      id: site.installationId,
      app_id: Number(site.appId),
      app_slug: world.app.slug,
      // GitHub's description asks for an enterprise's fields here as well as a user's.
      account: {
        ...owner(site),
        name: site.organisation,
        slug: site.organisation,
        created_at: LONG_AGO,
        updated_at: LONG_AGO,
      },
      target_id: ORGANISATION_ID,
      target_type: "Organization",
      events: world.app.grant.events,
      ...grant(world),
      single_file_name: null,
      suspended_by: null,
      suspended_at: null,
      created_at: LONG_AGO,
      updated_at: LONG_AGO,
      access_tokens_url: `${site.api}/app/installations/${site.installationId}/access_tokens`,
      repositories_url: `${site.api}/installation/repositories`,
      html_url: `${site.web}/organizations/${site.organisation}/settings/installations/${site.installationId}`,
    });
  const found = (site: Site | undefined): HttpResponse =>
    site && world.app.isInstalledIn(site.organisation) ? reply(200, installation(site)) : notFound();
  const owned = (url: URL, field: string | undefined, site: Site): HttpResponse =>
    paged(url, field, repositories.of(site), (each) => repositoryBody(each));
  return [
    {
      method: "GET",
      path: "/orgs/{org}/installation",
      credential: "jwt",
      answer: ({ params }) => found(directory.owner(params.org ?? "")),
    },
    {
      method: "GET",
      path: "/repos/{org}/{repo}/installation",
      credential: "jwt",
      answer: ({ params }) => found(repositories.named(`${params.org}/${params.repo}`)?.site),
    },
    {
      method: "POST",
      path: "/app/installations/{id}/access_tokens",
      credential: "jwt",
      purpose: "mint",
      answer: ({ params }) => {
        const site = directory.installation(Number(params.id));
        if (!site || !world.app.isInstalledIn(site.organisation)) return notFound();
        const { token, expiresAt } = auth.mint(site);
        return reply(201, JSON.stringify({ token, expires_at: stamp(expiresAt), ...grant(world) }));
      },
    },
    {
      method: "GET",
      path: "/installation/repositories",
      credential: "token",
      answer: ({ url, installation: site }) =>
        site
          ? owned(url, "repositories", site)
          : refusal(403, "You must authenticate with an installation access token."),
    },
    {
      method: "GET",
      path: "/orgs/{org}/repos",
      credential: "token",
      answer: ({ url, params }) => {
        const site = directory.owner(params.org ?? "");
        return site ? owned(url, undefined, site) : notFound();
      },
    },
  ];
}
