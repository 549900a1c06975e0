import { iso, type Millis } from "../../../core/util/time.ts";
import type { Site } from "../types.ts";
import { ORGANISATION_ID } from "../world.ts";

export const LONG_AGO = "2020-01-01T00:00:00Z";

/** GitHub gives times to the second. */
export function stamp(time: Millis): string {
  return `${iso(time).slice(0, -".000Z".length)}Z`;
}

/** Adds fields whose values are JSON text already. `fields` must not be empty. */
export function withRaw(fields: object, raw: Record<string, string>): string {
  let text = JSON.stringify(fields).slice(0, -1);
  for (const [name, value] of Object.entries(raw)) text += `,"${name}":${value}`;
  return `${text}}`;
}

/** Builds a constant part of a body once for each site. */
export function perSite<Part>(build: (site: Site) => Part): (site: Site) => Part {
  const built = new WeakMap<Site, Part>();
  return (site) => {
    const part = built.get(site) ?? build(site);
    built.set(site, part);
    return part;
  };
}

/** `links(base, "forks keys")` is `{ forks_url: base + "/forks", keys_url: base + "/keys" }`. */
export function links(base: string, names: string): Record<string, string> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [`${name}_url`, `${base}/${name}`]));
}

export function account(site: Site, login: string, id: number, type: "User" | "Organization"): object {
  const url = `${site.api}/users/${login}`;
  return {
    login,
    id,
    node_id: `U_${id}`,
    type,
    site_admin: false,
    gravatar_id: "",
    avatar_url: `${site.web}/${login}.png`,
    html_url: `${site.web}/${login}`,
    url,
    ...links(
      url,
      "events followers following gists organizations received_events repos starred subscriptions",
    ),
  };
}

export function owner(site: Site): object {
  return account(site, site.organisation, ORGANISATION_ID, "Organization");
}

export function organisation(site: Site): object {
  const url = `${site.api}/orgs/${site.organisation}`;
  return {
    login: site.organisation,
    id: ORGANISATION_ID,
    node_id: `O_${ORGANISATION_ID}`,
    description: null,
    avatar_url: `${site.web}/${site.organisation}.png`,
    url,
    ...links(url, "repos events hooks issues members public_members"),
  };
}
