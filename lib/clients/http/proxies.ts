import type { Agent } from "node:http";
import type { SecureContext } from "node:tls";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";
import * as z from "zod/mini";
import type { Deployment } from "../../core/model/pool.ts";
import { parseJson } from "../../core/util/json.ts";
import { MINUTE, SECOND } from "../../core/util/time.ts";
import { Cached } from "../../runtime/cached.ts";
import type { Clock, Secrets } from "../../runtime/runtime.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { bypassing } from "./no-proxy.ts";
import { ProxyFailure } from "./proxy-failure.ts";

const AUTHORIZATION = "Proxy-Authorization";
const CREDENTIALS_LIFE = 5 * MINUTE;
/** A refusal may mean a changed password, but a wrong one must not have the secret read at every call. */
const CREDENTIALS_REREAD = 10 * SECOND;
/** Closes a connection on which the proxy never answered. A request's own deadline cannot reach it. */
const SILENCE = 20 * SECOND;

const secretSchema = z.object({ proxy: z.optional(z.unknown()) });
const credentialsSchema = z.object({ username: z.string(), password: z.string() });

type Headers = Record<string, string>;

export interface ProxyParts {
  proxy: NonNullable<Deployment["proxy"]>;
  clock: Pick<Clock, "now">;
  secrets?: Secrets;
  /** What a proxy that itself speaks TLS is checked against. */
  secureContext?: SecureContext;
}

/** Keep-alive agents that lead through the configured proxies. */
export class Proxies {
  readonly agents: Agent[];
  private readonly byProtocol: Record<string, Agent | undefined>;
  private readonly bypasses: (url: URL) => boolean;
  private readonly credentials: Cached<Headers>;
  private headers: Headers = {};

  constructor(private readonly parts: ProxyParts) {
    const { proxy, clock, secrets, secureContext } = parts;
    const options = {
      keepAlive: true,
      timeout: SILENCE,
      secureContext,
      headers: () => ({ ...this.headers }),
    };
    this.byProtocol = {
      "http:": proxy.http ? new HttpProxyAgent(proxy.http, options) : undefined,
      "https:": proxy.https ? new HttpsProxyAgent(proxy.https, options) : undefined,
    };
    this.agents = Object.values(this.byProtocol).filter((agent) => agent !== undefined);
    this.bypasses = bypassing(proxy.noProxy);
    this.credentials = new Cached(
      clock,
      () => readAuthorization(secrets),
      (_, loadedAt) => loadedAt + CREDENTIALS_LIFE,
    );
  }

  /** Undefined for a URL that is reached directly. */
  async agentFor(url: URL): Promise<Agent | undefined> {
    const agent = this.byProtocol[url.protocol];
    if (!agent || this.bypasses(url)) return undefined;
    this.headers = await this.credentials.get();
    return agent;
  }

  /** After a refusal. Says whether the next call will read the secret again. */
  doubtCredentials(): boolean {
    return this.credentials.discardIfOlderThan(this.parts.clock.now() - CREDENTIALS_REREAD);
  }
}

async function readAuthorization(secrets: Secrets | undefined): Promise<Headers> {
  const secret = await secrets?.read("app").catch((error: unknown) => {
    throw new ProxyFailure(`the App's secret could not be read for the proxy: ${messageOf(error)}`);
  });
  // A secret that is not JSON is reported by the GitHub client.
  const given = parseJson(secret ?? "", secretSchema)?.proxy;
  if (given === undefined) return {};
  const { data } = credentialsSchema.safeParse(given);
  if (!data)
    throw new ProxyFailure("proxy in the App's secret must have username and password, both as text");
  return { [AUTHORIZATION]: `Basic ${Buffer.from(`${data.username}:${data.password}`).toString("base64")}` };
}
