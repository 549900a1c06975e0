import type { Auth } from "../auth.ts";
import { LONG_AGO, owner, stamp } from "../bodies/common.ts";
import { repositoryBody } from "../bodies/repository.ts";
import { notFound, paged, type Route, reply } from "../http.ts";
import type { Repositories } from "../repositories.ts";
import { INSTALLATION_ID, ORGANISATION_ID, type World } from "../world.ts";

function grant({ withheld }: World): object {
  const permissions = {
    organization_self_hosted_runners: "write",
    actions: withheld.has("actions-write") ? "read" : "write",
    ...(!withheld.has("checks-read") && { checks: "read" }),
    metadata: "read",
  };
  return { permissions, repository_selection: "all" };
}

export function installationRoutes(world: World, auth: Auth, repositories: Repositories): Route[] {
  const { site } = world;
  const installation = (): string =>
    JSON.stringify({
      id: INSTALLATION_ID,
      app_id: Number(site.appId),
      app_slug: "rollcall",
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
      events: ["workflow_job"],
      ...grant(world),
      single_file_name: null,
      suspended_by: null,
      suspended_at: null,
      created_at: LONG_AGO,
      updated_at: LONG_AGO,
      access_tokens_url: `${site.api}/app/installations/${INSTALLATION_ID}/access_tokens`,
      repositories_url: `${site.api}/installation/repositories`,
      html_url: `${site.web}/organizations/${site.organisation}/settings/installations/${INSTALLATION_ID}`,
    });
  return [
    {
      method: "GET",
      path: "/orgs/{org}/installation",
      credential: "jwt",
      answer: () => reply(200, installation()),
    },
    {
      method: "GET",
      path: "/repos/{org}/{repo}/installation",
      credential: "jwt",
      answer: ({ params }) =>
        repositories.named(params.repo ?? "") ? reply(200, installation()) : notFound(),
    },
    {
      method: "POST",
      path: "/app/installations/{id}/access_tokens",
      credential: "jwt",
      purpose: "mint",
      answer: ({ params }) => {
        if (Number(params.id) !== INSTALLATION_ID) return notFound();
        const { token, expiresAt } = auth.mint();
        return reply(201, JSON.stringify({ token, expires_at: stamp(expiresAt), ...grant(world) }));
      },
    },
    {
      method: "GET",
      path: "/installation/repositories",
      credential: "token",
      answer: ({ url }) => paged(url, "repositories", repositories.all, (each) => repositoryBody(site, each)),
    },
  ];
}
