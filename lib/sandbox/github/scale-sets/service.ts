import type { HttpRequest, HttpResponse } from "../../../runtime/runtime.ts";
import { type HeldResponse, isHeld } from "../../held.ts";
import { empty, outage } from "../http.ts";
import type { Registry } from "../registry.ts";
import { Router } from "../router.ts";
import { tokenIn } from "../tokens.ts";
import type { World } from "../world.ts";
import { agentRoutes } from "./agent-routes.ts";
import type { OfSet } from "./scale-set.ts";
import { sessionRoutes } from "./session-routes.ts";
import { setRoutes } from "./set-routes.ts";
import { type ScaleSets, setNotFound } from "./sets.ts";
import type { ServiceTokens } from "./sign-in.ts";
import { exception, invalid, type ServiceRoute } from "./wire.ts";

const BYTE_ORDER_MARK = "\uFEFF";

/** What every endpoint of the Actions service has in common: routing, outages, credentials and counting. */
export class Service {
  private readonly router: Router<ServiceRoute>;

  constructor(
    private readonly world: World,
    private readonly tokens: ServiceTokens,
    sets: ScaleSets,
    registry: Registry,
  ) {
    const ofSet: OfSet = (answer) => (call) => {
      const set = sets.withId(Number(call.params.set));
      const elsewhere = tokens.admin.accepts(call.token) && set?.settings.group.scope !== call.scope();
      if (!set || elsewhere) return setNotFound();
      if (set.foreign && call.method !== "GET") world.counters.foreignWrites++;
      return answer(set, call);
    };
    this.router = new Router(world.site.service, [
      ...sessionRoutes(world, sets, tokens, ofSet),
      ...agentRoutes(world, registry, ofSet),
      ...setRoutes(world, sets, registry, ofSet),
    ]);
  }

  serves(url: string): boolean {
    return url.startsWith(`${this.world.site.service}/`);
  }

  handle(request: HttpRequest): HttpResponse | HeldResponse {
    const response = this.respond(request);
    if (!isHeld(response)) return this.dress(response);
    return { ...response, hold: (answer) => response.hold((late) => answer(this.dress(late))) };
  }

  private respond({ method, headers, body = "", url: address }: HttpRequest): HttpResponse {
    const { counters, conditions, random } = this.world;
    const url = new URL(address);
    const found = this.router.find(method, url);
    counters.requests++;
    if (method !== "GET") counters.writes++;
    if (found?.route.purpose === "register") counters.registrations++;
    if (conditions.strike("outage")) return outage(random);
    if (!found) return empty(404);
    const { route, params } = found;
    const token = tokenIn(headers.authorization, "Bearer");
    if (!this.tokens[route.credential].accepts(token)) {
      return exception(
        401,
        "UnauthorizedRequestException",
        `This call needs a valid ${route.credential} token.`,
      );
    }
    if (!url.searchParams.has("api-version")) return invalid("The request names no api-version.");
    const scope = () => this.world.directory.requireScope(this.tokens.admin.subjectOf(token) ?? "");
    return route.answer({ method, url, params, headers, token, body, scope });
  }

  private dress({ status, headers, body }: HttpResponse): HttpResponse {
    const { timeline, quirks } = this.world;
    return {
      status,
      headers: { ...headers, date: new Date(timeline.now()).toUTCString() },
      body: quirks.byteOrderMark && body !== "" ? BYTE_ORDER_MARK + body : body,
    };
  }
}
