import * as z from "zod/mini";
import { type GitHubClient, read } from "../../../clients/github/client.ts";
import { hasDotSegment } from "../../../clients/http/url-path.ts";
import { parseJson } from "../../../core/util/json.ts";
import { withoutSecrets } from "../../../core/util/text.ts";
import { MINUTE, type Millis, SECOND } from "../../../core/util/time.ts";
import { Cached } from "../../../runtime/cached.ts";
import type { HttpResponse, Runtime } from "../../../runtime/runtime.ts";
import { messageOf, TransientError } from "../../../runtime/transient-error.ts";

export const API_VERSION = "6.0-preview";
const TIMEOUT = 10 * SECOND;
const LONGEST_TOKEN_USE = 50 * MINUTE;
/** A new registration token can take a moment to be known everywhere. */
const EXCHANGE_PAUSES = [0, SECOND / 2, 2 * SECOND, 4 * SECOND];
const LAUNCH = { priority: "launch" } as const;

const connectionSchema = z.object({ url: z.url(), token: z.string() });
const errorSchema = z.object({ typeName: z.string(), message: z.string() });

export interface ServiceCall {
  method: string;
  /** Relative to the service, or a whole URL. */
  path: string;
  query?: Record<string, string>;
  body?: unknown;
  headers?: Record<string, string>;
  /** In place of the admin token. */
  token?: string;
  timeout?: Millis;
}

/** A status of 400 or more that asking again will not change. */
export class Refused extends TransientError {
  constructor(
    readonly status: number,
    private readonly typeName: string,
    detail: string,
  ) {
    super(status === 401 ? "github-credentials" : "github-refused", detail);
  }

  /** The same exception comes with different statuses, so it is known by name. */
  is(exception: string): boolean {
    return this.typeName.includes(exception);
  }
}

export function isMissing({ status }: Refused): boolean {
  return status === 404;
}

/** For `catch`: gives undefined in place of the refusals that `expected` picks. */
export function unless(expected: (refused: Refused) => boolean): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof Refused && expected(error)) return undefined;
    throw error;
  };
}

export function readAnswer<T>(text: string, schema: z.ZodMiniType<T>): T {
  const value = parseJson(text, schema);
  if (value === undefined) throw new TransientError("github-unavailable", "its answer could not be read");
  return value;
}

/** The service behind runner scale sets. It has tokens and limits of its own, apart from the REST API's. */
export class ActionsService {
  private readonly connection: Cached<z.infer<typeof connectionSchema>>;

  constructor(
    private readonly runtime: Pick<Runtime, "clock" | "transport">,
    private readonly github: GitHubClient,
  ) {
    this.connection = new Cached(runtime.clock, () => this.connect(), renewalOf);
  }

  /** The body of a successful answer. Throws `Refused`, or `TransientError` if it is worth another try. */
  async call(call: ServiceCall): Promise<string> {
    const sentAt = this.runtime.clock.now();
    let response = await this.send(call);
    if (response.status === 401 && !call.token && this.connection.discardIfOlderThan(sentAt))
      response = await this.send(call);

    const { status, headers, body } = response;
    if (status < 300) return body;
    const { typeName, message } = parseJson(body, errorSchema) ?? { typeName: "", message: body };
    const detail = `the Actions service answered ${status} ${message}`;
    if (status >= 500)
      throw new TransientError("github-unavailable", `the Actions service answered ${status}`);
    if (status !== 429) throw new Refused(status, typeName, detail);
    const wait = Number(headers["retry-after"]) * SECOND;
    throw new TransientError(
      "github-rate-limited",
      detail,
      wait > 0 ? this.runtime.clock.now() + wait : undefined,
    );
  }

  private async send(call: ServiceCall): Promise<HttpResponse> {
    const { method, path, query, body, timeout = TIMEOUT } = call;
    if (hasDotSegment(path)) return { status: 404, headers: {}, body: "a name in the path is not valid" };
    const url = URL.parse(path) ?? new URL(path, (await this.connection.get()).url.replace(/\/?$/, "/"));
    const token = call.token ?? (await this.connection.get()).token;
    if (!URL.canParse(path)) url.searchParams.set("api-version", API_VERSION);
    for (const [name, value] of Object.entries(query ?? {})) url.searchParams.set(name, value);
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      "user-agent": "rollcall",
      ...call.headers,
    };
    try {
      const request = { method, url: url.href, headers, body: JSON.stringify(body), timeout };
      const response = await this.runtime.transport.send(request);
      const text = response.body.replace(/^\uFEFF/, "");
      return { ...response, body: response.status < 300 ? text : withoutSecrets(text, [token]) };
    } catch (error) {
      throw new TransientError("github-unavailable", withoutSecrets(messageOf(error), [token]));
    }
  }

  private async connect(): Promise<z.infer<typeof connectionSchema>> {
    const { github } = this;
    const issued = await github.call(github.routes.registrationToken, github.path, LAUNCH);
    const headers = { authorization: `RemoteAuth ${read(issued, z.object({ token: z.string() })).token}` };
    for (const pause of EXCHANGE_PAUSES) {
      if (pause > 0) await this.runtime.clock.sleep(pause);
      const reply = await github.call(
        "POST /actions/runner-registration",
        { headers, data: { url: github.scope.url, runner_event: "register" } },
        { ...LAUNCH, expect: [401, 403] },
      );
      if (reply.status < 300) return read(reply, connectionSchema);
    }
    throw new TransientError("github-credentials", "it would not exchange its own registration token");
  }
}

function renewalOf({ token }: { token: string }, loadedAt: Millis): Millis {
  const claims = Buffer.from(token.split(".")[1] ?? "", "base64url").toString();
  const expiresAt = (parseJson(claims, z.object({ exp: z.number() }))?.exp ?? Infinity) * SECOND;
  return Math.min(loadedAt + LONGEST_TOKEN_USE, Math.max(loadedAt + MINUTE / 2, expiresAt - MINUTE));
}
