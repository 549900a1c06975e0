import type { World } from "../world.ts";
import { LONG_AGO, owner } from "./common.ts";

export function appBody({ site, app }: World): object {
  return {
    id: Number(site.appId),
    node_id: `A_${site.appId}`,
    slug: app.slug,
    name: app.slug,
    description: null,
    owner: owner(site),
    external_url: site.web,
    html_url: `${site.web}/apps/${app.slug}`,
    created_at: LONG_AGO,
    updated_at: LONG_AGO,
    ...app.grant,
  };
}
