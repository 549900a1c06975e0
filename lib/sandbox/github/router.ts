import type { Call } from "./http.ts";

/** Finds the route for a URL under `base`. In a path, a name in braces is a parameter. */
export class Router<Route extends { method: string; path: string }> {
  private readonly routes: { route: Route; pattern: RegExp }[];

  constructor(
    private readonly base: string,
    routes: readonly Route[],
  ) {
    this.routes = routes.map((route) => {
      const path = route.path.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)");
      return { route, pattern: new RegExp(`^${path}$`, "i") };
    });
  }

  find(method: string, url: URL): { route: Route; params: Call["params"] } | undefined {
    const address = url.origin + url.pathname;
    if (!address.startsWith(this.base)) return undefined;
    const path = address.slice(this.base.length);
    for (const { route, pattern } of this.routes) {
      const match = route.method === method && pattern.exec(path);
      if (match) return { route, params: match.groups ?? {} };
    }
    return undefined;
  }
}
