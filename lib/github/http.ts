import { request } from "@octokit/request";
import { RequestError } from "@octokit/request-error";
import { withoutSecrets } from "../core/text.ts";
import { SECOND } from "../core/time.ts";
import { messageOf, Obstructed } from "../obstructed.ts";
import type { Transport } from "../runtime.ts";

const TIMEOUT = 10 * SECOND;
const MOST_REDIRECTS = 3;

export interface Reply {
  status: number;
  headers: Record<string, string | number | undefined>;
  /** Integers beyond 2^53 are bigints. */
  data: unknown;
  /** GitHub's words for an error. */
  message: string;
}

export type Parameters = Record<string, unknown> & { headers?: Record<string, string> };

/** Resolves with any status. Throws `Obstructed` when there is no answer. */
export type Send = (route: string, parameters: Parameters, bearer: string | undefined) => Promise<Reply>;

export function apiUrlOf(scope: string): string {
  const { hostname, origin } = new URL(scope);
  return hostname === "github.com" || hostname.endsWith(".ghe.com")
    ? `https://api.${hostname}`
    : `${origin}/api/v3`;
}

export function createSend(scope: string, transport: Transport): Send {
  const baseUrl = apiUrlOf(scope);
  const options = { fetch: fetchOver(transport) };
  return async (route, parameters, bearer) => {
    const headers = {
      accept: "application/vnd.github+json",
      ...(bearer !== undefined && { authorization: `Bearer ${bearer}` }),
      "user-agent": "rollcall",
      "x-github-api-version": "2022-11-28",
      ...parameters.headers,
    };
    try {
      return {
        ...(await request(route, { ...parameters, baseUrl, headers, request: options })),
        message: "",
      };
    } catch (error) {
      const message = withoutSecrets(messageOf(error), [headers.authorization?.split(" ")[1]]);
      if (error instanceof RequestError && error.response) return { ...error.response, message };
      throw new Obstructed("github-unavailable", message);
    }
  };
}

interface FetchOptions {
  method: string;
  headers: Record<string, string>;
  body?: string;
}

/** A renamed repository redirects. The token follows only within GitHub's own origin. */
function fetchOver(transport: Transport): (url: string, options: FetchOptions) => Promise<Response> {
  return async (first, { method, headers, body }) => {
    let url = new URL(first);
    for (let redirects = 0; ; redirects++) {
      const response = await transport.send({ method, url: url.href, headers, body, timeout: TIMEOUT });
      const { location } = response.headers;
      const next = [301, 302, 307].includes(response.status) && location ? new URL(location, url) : undefined;
      if (next?.origin !== url.origin || redirects === MOST_REDIRECTS) {
        return new Response(response.body || null, { status: response.status, headers: response.headers });
      }
      url = next;
    }
  };
}
