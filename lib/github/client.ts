import pLimit from "p-limit";
import QuickLru from "quick-lru";
import * as z from "zod/mini";
import { Cached } from "../cached.ts";
import type { Priority, Request } from "../core/budget.ts";
import { organisationOf } from "../core/pool.ts";
import { MINUTE } from "../core/time.ts";
import { messageOf, Obstructed } from "../obstructed.ts";
import type { Runtime } from "../runtime.ts";
import { type AppKey, appJwt, parseAppSecret } from "./app-key.ts";
import { createSend, type Parameters, type Reply, type Send } from "./http.ts";
import type { SharedBudget } from "./shared-budget.ts";

/** A token lasts an hour. Counting on our own clock keeps a skewed one from mattering. */
const TOKEN_LIFE = 50 * MINUTE;
const JWT_LIFE = 5 * MINUTE;
export const PAGE_SIZE = 100;
/** GitHub allows 100 at once, over all invocations. */
const MOST_IN_FLIGHT = 20;
/** Two listings for each of 5,000 repositories, and their open runs. */
const MOST_PAGES_KEPT = 20_000;
const AS_APP = { account: "app", priority: "launch" } as const;

interface Bearer {
  bearer: string;
}

export interface CallOptions {
  priority: Priority;
  /** Statuses other than 2xx that the caller deals with. */
  expect?: number[];
  account?: Request["account"];
  pool?: string;
}

export interface Page<T> {
  items: T[];
  more: boolean;
}

export interface Listing<T> extends CallOptions {
  route: string;
  parameters: Parameters;
  items(reply: Reply): T[];
}

export function read<T>(reply: Reply, schema: z.ZodMiniType<T>): T {
  const { data, success } = schema.safeParse(reply.data);
  if (!success) throw new Obstructed("github-unavailable", "its answer could not be read");
  return data;
}

export function nextLink({ headers }: Reply): URL | undefined {
  return URL.parse(/<([^>]+)>; rel="next"/.exec(String(headers.link))?.[1] ?? "") ?? undefined;
}

/** One organisation's GitHub, as its App. Tokens are reused for as long as this object lives. */
export class GitHubClient {
  readonly org: string;
  private readonly send: Send;
  private readonly inFlight = pLimit(MOST_IN_FLIGHT);
  private readonly pagesRead = new QuickLru<string, { etag: string; page: Page<unknown> }>({
    maxSize: MOST_PAGES_KEPT,
  });
  private readonly app: Cached<AppKey & Bearer>;
  private readonly token: Cached<Bearer>;

  constructor(
    private readonly runtime: Pick<Runtime, "clock" | "transport" | "secrets">,
    readonly scope: string,
    private readonly budget: SharedBudget,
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
  async call(route: string, parameters: Parameters, options: CallOptions): Promise<Reply> {
    const { priority, expect = [], account = "installation", pool } = options;
    const request: Request = { route, priority, account, pool };
    const credential = account === "app" ? this.app : this.token;
    const attempt = async (): Promise<Reply> => {
      const { bearer } = await credential.get();
      return this.inFlight(async () => {
        await this.budget.spend(request);
        const reply = await this.send(route, parameters, bearer);
        await this.budget.heed(request, reply);
        return reply;
      });
    };
    const sentAt = this.runtime.clock.now();
    let reply = await attempt();
    // The key may have been rotated, or the token revoked.
    if (reply.status === 401 && !expect.includes(401) && credential.discardIfOlderThan(sentAt))
      reply = await attempt();

    const { status, message } = reply;
    if (status < 300 || expect.includes(status)) return reply;
    if (status >= 500) throw new Obstructed("github-unavailable", `${route}: ${status}`);
    throw new Obstructed(
      status === 401 ? "github-credentials" : "github-refused",
      `${route}: ${status} ${message}`,
    );
  }

  /** A conditional request, since an answer of "not modified" costs none of the primary limit. */
  async page<T>({ route, parameters, items, ...options }: Listing<T>, number: number): Promise<Page<T>> {
    const key = `${route} ${JSON.stringify(parameters)} ${number}`;
    // The key has the route, and a route has one reader.
    const kept = this.pagesRead.get(key) as { etag: string; page: Page<T> } | undefined;
    const reply = await this.call(
      route,
      { ...parameters, per_page: PAGE_SIZE, page: number, headers: kept && { "if-none-match": kept.etag } },
      { ...options, expect: [304, ...(options.expect ?? [])] },
    );
    if (kept && reply.status === 304) return kept.page;
    const page = { items: items(reply), more: nextLink(reply) !== undefined };
    if (reply.status === 200 && reply.headers.etag)
      this.pagesRead.set(key, { etag: String(reply.headers.etag), page });
    return page;
  }

  async pages<T>(listing: Listing<T>): Promise<T[]> {
    const all: T[] = [];
    for (let number = 1; ; number++) {
      const { items, more } = await this.page(listing, number);
      all.push(...items);
      if (!more) return all;
    }
  }

  private async loadApp(): Promise<AppKey & Bearer> {
    const secret = await this.runtime.secrets.read("app").catch((error: unknown) => {
      throw new Obstructed("github-credentials", `the App's secret cannot be read: ${messageOf(error)}`);
    });
    const app = parseAppSecret(secret);
    return { ...app, bearer: appJwt(app, this.runtime.clock.now()) };
  }

  private async mintToken(): Promise<Bearer> {
    const installation = (await this.app.get()).installationId ?? (await this.findInstallation());
    const route = "POST /app/installations/{installation_id}/access_tokens";
    const reply = await this.call(route, { installation_id: installation }, AS_APP);
    return { bearer: read(reply, z.object({ token: z.string() })).token };
  }

  private async findInstallation(): Promise<number> {
    const reply = await this.call(
      "GET /orgs/{org}/installation",
      { org: this.org },
      { ...AS_APP, expect: [404] },
    );
    if (reply.status === 404)
      throw new Obstructed("github-credentials", `the App is not installed in ${this.org}`);
    return read(reply, z.object({ id: z.number() })).id;
  }
}
