import { hash } from "node:crypto";
import type { HttpRequest, HttpResponse } from "../../runtime/runtime.ts";
import type { Auth } from "./auth.ts";
import { empty, notFound, outage, parseObject, type Route, refusal } from "./http.ts";
import { Limits } from "./limits.ts";
import type { Repositories } from "./repositories.ts";
import { Router } from "./router.ts";
import type { Site } from "./types.ts";
import type { World } from "./world.ts";

/** What every endpoint has in common: routing, outages, credentials, limits and conditional requests. */
export class Api {
  private readonly limits = new Map<Site, Limits>();
  private readonly router: Router<Route>;

  constructor(
    private readonly world: World,
    private readonly auth: Auth,
    private readonly repositories: Repositories,
    routes: readonly Route[],
  ) {
    this.router = new Router(world.site.api, routes);
  }

  handle(request: HttpRequest): HttpResponse {
    const response = this.respond(request);
    response.headers.date = new Date(this.world.timeline.now()).toUTCString();
    return response;
  }

  private respond(request: HttpRequest): HttpResponse {
    const url = new URL(request.url);
    const found = this.router.find(request.method, url);
    this.count(request.method, found?.route);
    if (this.world.conditions.strike("outage")) return outage(this.world.random);
    if (!found) return notFound();
    const { route, params } = found;
    const objection = this.auth.objection(route.credential, request.headers.authorization);
    if (objection) return refusal(401, objection);
    const { authorization } = request.headers;
    const installation = this.auth.installationIn(authorization);
    return this.limitsOf(installation ?? this.world.site).meter(route, () => {
      if ((route.needs && this.world.withheld.has(route.needs)) || (installation && params.enterprise)) {
        return refusal(
          403,
          `Resource not accessible by ${installation ? "integration" : "personal access token"}`,
        );
      }
      if (installation && params.org && this.world.directory.owner(params.org) !== installation)
        return notFound();
      const body = request.body ? parseObject(request.body) : {};
      if (!body) return refusal(400, "Problems parsing JSON");
      const response = route.answer({ url, params, body, authorization, installation });
      return route.method === "GET" && response.status === 200 ? conditional(request, response) : response;
    });
  }

  private limitsOf(site: Site): Limits {
    const limits = this.limits.get(site) ?? new Limits(this.world, site, this.repositories);
    this.limits.set(site, limits);
    return limits;
  }

  private count(method: string, route: Route | undefined): void {
    const { counters } = this.world;
    counters.requests++;
    if (method !== "GET" && route?.purpose !== "mint") counters.writes++;
    if (route?.purpose === "register") counters.registrations++;
  }
}

/** As at GitHub, an ETag holds only for the token that got it. */
function conditional(request: HttpRequest, response: HttpResponse): HttpResponse {
  const tag = `"${hash("sha1", `${request.headers.authorization}:${response.body}`)}"`;
  const answer = request.headers["if-none-match"]?.includes(tag) ? empty(304) : response;
  answer.headers.etag = `W/${tag}`;
  return answer;
}
