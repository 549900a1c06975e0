import * as z from "zod/mini";
import { Cached } from "../cached.ts";
import { organisationOf } from "../core/pool.ts";
import { MINUTE } from "../core/time.ts";
import { messageOf, Obstructed } from "../obstructed.ts";
import type { Runtime } from "../runtime.ts";
import { type AppKey, appJwt, parseAppSecret } from "./app-key.ts";
import { createSend, type Parameters, type Reply, type Send } from "./http.ts";
import { rateLimitedUntil } from "./rate-limit.ts";

/** A token lasts an hour. Counting on our own clock keeps a skewed one from mattering. */
const TOKEN_LIFE = 50 * MINUTE;
const JWT_LIFE = 5 * MINUTE;
export const PAGE_SIZE = 100;

export interface CallOptions {
  /** Statuses other than 2xx that the caller deals with. */
  expect?: number[];
  as?: "app" | "installation";
}

export function read<T>(reply: Reply, schema: z.ZodMiniType<T>): T {
  const { data, success } = schema.safeParse(reply.data);
  if (!success) throw new Obstructed("github-unavailable", "its answer could not be read");
  return data;
}

/** One organisation's GitHub, as its App. Tokens are reused for as long as this object lives. */
export class GitHubClient {
  readonly org: string;
  private readonly send: Send;
  private readonly app: Cached<AppKey & { jwt: string }>;
  private readonly token: Cached<string>;

  constructor(
    private readonly runtime: Pick<Runtime, "clock" | "transport" | "secrets">,
    scope: string,
  ) {
    this.org = organisationOf(scope);
    this.send = createSend(scope, runtime.transport);
    this.app = new Cached(
      runtime.clock,
      () => this.loadApp(),
      (_, loadedAt) => loadedAt + JWT_LIFE,
    );
    this.token = new Cached(
      runtime.clock,
      () => this.mintToken(),
      (_, loadedAt) => loadedAt + TOKEN_LIFE,
    );
  }

  /** Throws `Obstructed` on any status that was not expected. */
  async call(
    route: string,
    parameters: Parameters,
    { expect = [], as = "installation" }: CallOptions = {},
  ): Promise<Reply> {
    const attempt = async (): Promise<Reply> =>
      this.send(route, parameters, as === "app" ? (await this.app.get()).jwt : await this.token.get());
    const sentAt = this.runtime.clock.now();
    let reply = await attempt();
    // The key may have been rotated, or the token revoked.
    if (reply.status === 401 && (as === "app" ? this.app : this.token).discardIfOlderThan(sentAt))
      reply = await attempt();

    const { status, message } = reply;
    if (status < 300 || expect.includes(status)) return reply;
    const detail = `${route}: ${status} ${message}`;
    const retryAt = rateLimitedUntil(reply, this.runtime.clock.now());
    if (retryAt !== undefined) throw new Obstructed("github-rate-limited", detail, retryAt);
    if (status >= 500) throw new Obstructed("github-unavailable", `${route}: ${status}`);
    throw new Obstructed(status === 401 ? "github-credentials" : "github-refused", detail);
  }

  async pages<T>(route: string, parameters: Parameters, items: (reply: Reply) => T[]): Promise<T[]> {
    const all: T[] = [];
    for (let page = 1; ; page++) {
      const reply = await this.call(route, { ...parameters, per_page: PAGE_SIZE, page });
      all.push(...items(reply));
      if (!String(reply.headers.link).includes('rel="next"')) return all;
    }
  }

  private async loadApp(): Promise<AppKey & { jwt: string }> {
    const secret = await this.runtime.secrets.read("app").catch((error: unknown) => {
      throw new Obstructed("github-credentials", `the App's secret cannot be read: ${messageOf(error)}`);
    });
    const app = parseAppSecret(secret);
    return { ...app, jwt: appJwt(app, this.runtime.clock.now()) };
  }

  private async mintToken(): Promise<string> {
    const installation = (await this.app.get()).installationId ?? (await this.findInstallation());
    const route = "POST /app/installations/{installation_id}/access_tokens";
    const reply = await this.call(route, { installation_id: installation }, { as: "app" });
    return read(reply, z.object({ token: z.string() })).token;
  }

  private async findInstallation(): Promise<number> {
    const reply = await this.call(
      "GET /orgs/{org}/installation",
      { org: this.org },
      { as: "app", expect: [404] },
    );
    if (reply.status === 404)
      throw new Obstructed("github-credentials", `the App is not installed in ${this.org}`);
    return read(reply, z.object({ id: z.number() })).id;
  }
}
