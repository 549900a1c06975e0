import { type Millis, SECOND } from "../../../core/util/time.ts";
import { stamp } from "../bodies/common.ts";
import { type Call, notFound, type Route, refusal, reply } from "../http.ts";
import { inScopes } from "../routes/scoped.ts";
import { Tokens, tokenIn } from "../tokens.ts";
import type { World } from "../world.ts";
import { uuidOf } from "./wire.ts";

/** A registration token buys an admin token, and that a session with its queue token. */
export class ServiceTokens {
  readonly admin: Tokens;
  readonly queue: Tokens;
  private minted = 0;

  constructor(
    private readonly world: World,
    readonly registration: Tokens,
  ) {
    this.admin = new Tokens(world.timeline, world.quirks.adminTokenLife);
    this.queue = new Tokens(world.timeline, world.quirks.queueTokenLife);
  }

  mintRegistration(scope: string): { token: string; expiresAt: Millis } {
    return this.registration.issue(() => this.unique().replaceAll("-", "").toUpperCase(), scope);
  }

  mintAdmin(scope: string): string {
    return this.admin.issue((expiresAt) => this.jwt(expiresAt), scope).token;
  }

  mintQueue(sessionId: string): string {
    return this.queue.issue((expiresAt) => this.jwt(expiresAt), sessionId).token;
  }

  /** Clients read `exp` and cannot check the signature, so that is only a unique string. */
  private jwt(expiresAt: Millis): string {
    const parts = [{ typ: "JWT", alg: "RS256" }, { exp: Math.floor(expiresAt / SECOND) }, this.unique()];
    return parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  }

  private unique(): string {
    return uuidOf(`token ${this.world.firstId} ${++this.minted}`);
  }
}

/** The two steps of the protocol that are part of the REST API. */
export function signInRoutes(world: World, tokens: ServiceTokens): Route[] {
  const { site, quirks } = world;
  const shown = new Set<string | undefined>();

  const connect: Route["answer"] = ({ body, authorization }: Call) => {
    if (quirks.slowRegistrationToken && !shown.has(authorization)) {
      shown.add(authorization);
      return refusal(401, "Bad credentials");
    }
    if (body.runner_event !== "register")
      return refusal(422, "Invalid request: runner_event must be register.");
    const scope = tokens.registration.subjectOf(tokenIn(authorization, "RemoteAuth")) ?? "";
    if (String(body.url).toLowerCase().replace(/\/$/, "") !== scope.toLowerCase()) return notFound();
    const connection = {
      url: `${site.service}/`,
      token_schema: "OAuthAccessToken",
      token: tokens.mintAdmin(scope),
    };
    return reply(200, JSON.stringify(connection));
  };

  return [
    ...inScopes(world, {
      method: "POST",
      path: "/actions/runners/registration-token",
      purpose: "mint",
      answer: ({ address }) => {
        const { token, expiresAt } = tokens.mintRegistration(address.url);
        return reply(201, JSON.stringify({ token, expires_at: stamp(expiresAt) }));
      },
    }),
    {
      method: "POST",
      path: "/actions/runner-registration",
      credential: "registration",
      purpose: "mint",
      answer: connect,
    },
  ];
}
