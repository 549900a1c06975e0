import { createHash } from "node:crypto";
import type { HttpRequest, HttpResponse } from "../../runtime.ts";
import type { Auth } from "./auth.ts";
import { type Call, empty, notFound, parseObject, type Route, refusal } from "./http.ts";
import { Limits } from "./limits.ts";
import type { Repositories } from "./repositories.ts";
import type { World } from "./world.ts";

/** What every endpoint has in common: routing, outages, credentials, limits and conditional requests. */
export class Api {
  private readonly limits: Limits;
  private readonly routes: { route: Route; pattern: RegExp }[];

  constructor(
    private readonly world: World,
    private readonly auth: Auth,
    repositories: Repositories,
    routes: readonly Route[],
  ) {
    this.limits = new Limits(world, repositories);
    this.routes = routes.map((route) => {
      const path = route.path.replace("{org}", world.site.organisation).replace(/\{(\w+)\}/g, "(?<$1>[^/]+)");
      return { route, pattern: new RegExp(`^${path}$`, "i") };
    });
  }

  handle(request: HttpRequest): HttpResponse {
    const response = this.respond(request);
    response.headers.date = new Date(this.world.timeline.now()).toUTCString();
    return response;
  }

  private respond(request: HttpRequest): HttpResponse {
    const url = new URL(request.url);
    const found = this.find(request.method, url);
    this.count(request.method, found?.route);
    if (this.world.conditions.strike("outage")) return this.outage();
    if (!found) return notFound();
    const { route, params } = found;
    const objection = this.auth.objection(route.credential, request.headers.authorization);
    if (objection) return refusal(401, objection);
    return this.limits.meter(route, () => {
      if (route.needs && this.world.withheld.has(route.needs)) {
        return refusal(403, "Resource not accessible by integration");
      }
      const body = request.body ? parseObject(request.body) : {};
      if (!body) return refusal(400, "Problems parsing JSON");
      const response = route.answer({ url, params, body });
      return route.method === "GET" && response.status === 200 ? conditional(request, response) : response;
    });
  }

  private find(method: string, url: URL): { route: Route; params: Call["params"] } | undefined {
    const address = url.origin + url.pathname;
    if (!address.startsWith(this.world.site.api)) return undefined;
    const path = address.slice(this.world.site.api.length);
    for (const { route, pattern } of this.routes) {
      const match = route.method === method && pattern.exec(path);
      if (match) return { route, params: match.groups ?? {} };
    }
    return undefined;
  }

  private count(method: string, route: Route | undefined): void {
    const { counters } = this.world;
    counters.requests++;
    if (method !== "GET" && route?.purpose !== "mint") counters.writes++;
    if (route?.purpose === "register") counters.registrations++;
  }

  /** Half of these come from a proxy, which speaks no JSON. */
  private outage(): HttpResponse {
    if (this.world.random() < 0.5) return refusal(500, "Server Error");
    return { status: 503, headers: { "content-type": "text/html" }, body: "<h1>Service Unavailable</h1>" };
  }
}

function conditional(request: HttpRequest, response: HttpResponse): HttpResponse {
  const tag = `"${createHash("sha1").update(response.body).digest("hex")}"`;
  const answer = request.headers["if-none-match"]?.includes(tag) ? empty(304) : response;
  answer.headers.etag = `W/${tag}`;
  return answer;
}
