import { endpoint } from "@octokit/endpoint";
import * as z from "zod/mini";
import { withoutSecrets } from "../../core/util/text.ts";
import { SECOND } from "../../core/util/time.ts";
import type { HttpRequest, HttpResponse, Transport } from "../../runtime/runtime.ts";
import { messageOf, TransientError } from "../../runtime/transient-error.ts";
import { keepsItsPath } from "../http/url-path.ts";

const TIMEOUT = 10 * SECOND;
const MOST_REDIRECTS = 3;
/** 2^53 has 16 digits. Within a JSON string a quote is escaped, so this matches only a key and its value. */
const LONG_ID = /"id"\s*:\s*(\d{16,})/g;

const errorSchema = z.object({
  message: z.string(),
  errors: z.catch(z.optional(z.array(z.unknown())), undefined),
  documentation_url: z.nullish(z.string()),
});

export interface Reply {
  status: number;
  headers: Record<string, string | number | undefined>;
  /** An `id` beyond 2^53, as a delivery's is, comes as text. */
  data: unknown;
  /** GitHub's words for an error. */
  message: string;
}

/** Nothing at GitHub has such a name as `..`, so whatever told of it is forgotten as usual. */
const NO_SUCH_NAME: Reply = {
  status: 404,
  headers: {},
  data: "",
  message: "a name in the path is not valid",
};

export type Parameters = Record<string, unknown> & { headers?: Record<string, string> };

/** Resolves with any status. Throws `TransientError` when there is no answer. */
export type Send = (route: string, parameters: Parameters, bearer: string | undefined) => Promise<Reply>;

export function apiUrlOf(scope: string): string {
  const { hostname, origin } = new URL(scope);
  return hostname === "github.com" || hostname.endsWith(".ghe.com")
    ? `https://api.${hostname}`
    : `${origin}/api/v3`;
}

/** Octokit builds each request. Its own way to send one goes through `Response`, which is slow to load and to read. */
export function createSend(scope: string, transport: Transport): Send {
  const baseUrl = apiUrlOf(scope);
  return async (route, parameters, bearer) => {
    const headers = {
      accept: "application/vnd.github+json",
      ...(bearer !== undefined && { authorization: `Bearer ${bearer}` }),
      "user-agent": "rollcall",
      "x-github-api-version": "2022-11-28",
      ...parameters.headers,
    };
    const safe = (text: string): string => withoutSecrets(text, [headers.authorization?.split(" ")[1]]);
    try {
      const request = requestFor(route, { ...parameters, baseUrl, headers });
      if (!keepsItsPath(request.url)) return NO_SUCH_NAME;
      const response = await follow(transport, request);
      const { status } = response;
      const data = dataIn(response);
      return { status, headers: response.headers, data, message: status < 400 ? "" : safe(wordsOf(data)) };
    } catch (error) {
      throw new TransientError("github-unavailable", safe(messageOf(error)));
    }
  };
}

function requestFor(route: string, parameters: Parameters): HttpRequest {
  const { method, url, headers, body } = endpoint(route, parameters);
  return {
    method,
    url,
    headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, String(value)])),
    body: typeof body === "object" ? JSON.stringify(body) : body,
    timeout: TIMEOUT,
  };
}

/** A renamed repository redirects. The token follows only within GitHub's own origin. */
async function follow(transport: Transport, request: HttpRequest): Promise<HttpResponse> {
  let url = new URL(request.url);
  for (let redirects = 0; ; redirects++) {
    const response = await transport.send({ ...request, url: url.href });
    const { location } = response.headers;
    const next = [301, 302, 307].includes(response.status) && location ? new URL(location, url) : undefined;
    if (next?.origin !== url.origin || redirects === MOST_REDIRECTS) return response;
    url = next;
  }
}

/** The text itself unless it is JSON: a proxy's error page, say. */
function dataIn({ headers, body }: HttpResponse): unknown {
  if (!body || !/^application\/json\b/i.test(headers["content-type"] ?? "")) return body;
  try {
    return JSON.parse(
      body.replace(LONG_ID, (pair, id) => (Number.isSafeInteger(Number(id)) ? pair : `"id":"${id}"`)),
    );
  } catch {
    return body;
  }
}

function wordsOf(data: unknown): string {
  if (typeof data === "string") return data;
  const { message, errors, documentation_url } = errorSchema.safeParse(data).data ?? {};
  if (message === undefined) return `Unknown error: ${JSON.stringify(data)}`;
  const details = errors ? `: ${errors.map((error) => JSON.stringify(error)).join(", ")}` : "";
  return `${message}${details}${documentation_url ? ` - ${documentation_url}` : ""}`;
}
