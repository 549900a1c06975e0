/** Where runners register. `path` is both the part of the URL after the host and, with its kind, of the API's routes. */
export interface Scope {
  kind: "organisation" | "repository" | "enterprise";
  origin: string;
  /** `acme`, `acme/app`, or an enterprise's slug. */
  name: string;
}

/** Takes a URL as the configuration gives it: checked, and with no trailing slash. */
export function scopeOf(url: string): Scope {
  const { origin, pathname } = new URL(url);
  const [, first = "", second] = pathname.split("/");
  if (second === undefined) return { kind: "organisation", origin, name: first };
  return first === "enterprises"
    ? { kind: "enterprise", origin, name: second }
    : { kind: "repository", origin, name: `${first}/${second}` };
}
