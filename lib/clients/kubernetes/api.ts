import { BatchV1ApiRequestFactory } from "@kubernetes/client-node/dist/gen/apis/BatchV1Api.js";
import { CoreV1ApiRequestFactory } from "@kubernetes/client-node/dist/gen/apis/CoreV1Api.js";
import { createConfiguration } from "@kubernetes/client-node/dist/gen/configuration.js";
import type { RequestContext } from "@kubernetes/client-node/dist/gen/http/http.js";
import { ServerConfiguration } from "@kubernetes/client-node/dist/gen/servers.js";
import * as z from "zod/mini";
import { classifyRefusal, type Refusal } from "../../core/observed/refusal.ts";
import { parseJson } from "../../core/util/json.ts";
import { withoutSecrets } from "../../core/util/text.ts";
import { type Millis, SECOND } from "../../core/util/time.ts";
import { Cached } from "../../runtime/cached.ts";
import type { ClusterAccess, HttpRequest, HttpResponse, HttpStream, Runtime } from "../../runtime/runtime.ts";
import { messageOf, TransientError } from "../../runtime/transient-error.ts";

const TIMEOUT = 10 * SECOND;
/** An admission webhook may take 30 s, and the API server gives up on a write after 34. */
export const ADMISSION_TIMEOUT = 35 * SECOND;

const statusSchema = z.object({ reason: z.optional(z.string()), message: z.string() });

export interface Call {
  route(requests: CoreV1ApiRequestFactory, batch: BatchV1ApiRequestFactory): Promise<RequestContext>;
  /** By name, since the generated methods take their options by position. */
  query?: Record<string, string | number | boolean | undefined>;
  /** Sent as it is. The client's own models would drop the fields that they do not know. */
  body?: object;
  contentType?: string;
  accept?: string;
  /** Kept out of any message, should the server repeat it. */
  secret?: string;
  timeout?: Millis;
}

export interface Refused extends Refusal {
  retryAt?: Millis;
}

export type Answer<T> = { value: T; refusal?: undefined } | { value?: undefined; refusal: Refused };

export function transientErrorOf(refusal: Refused): TransientError {
  const verdict = classifyRefusal(refusal);
  const cause = verdict.verdict === "waiting" ? verdict.cause : "cluster-refused";
  return new TransientError(cause, verdict.detail, refusal.retryAt);
}

/** One cluster's API server: the official client builds each request, and the runtime's transport carries it. */
export class KubernetesApi {
  private readonly access: Cached<
    ClusterAccess & { requests: CoreV1ApiRequestFactory; batch: BatchV1ApiRequestFactory }
  >;

  constructor(
    private readonly runtime: Pick<Runtime, "clock" | "transport" | "clusters">,
    cluster: string,
  ) {
    this.access = new Cached(
      runtime.clock,
      async () => {
        const access = await runtime.clusters.access(cluster);
        const baseServer = new ServerConfiguration(access.server, {});
        const configuration = createConfiguration({ baseServer });
        return {
          ...access,
          requests: new CoreV1ApiRequestFactory(configuration),
          batch: new BatchV1ApiRequestFactory(configuration),
        };
      },
      ({ expiresAt }) => expiresAt,
    );
  }

  get clock(): Runtime["clock"] {
    return this.runtime.clock;
  }

  /** Throws `TransientError` when there is no answer. A refusal is the caller's to judge. */
  async send<T>(call: Call, schema: z.ZodMiniType<T>): Promise<Answer<T>> {
    const sentAt = this.runtime.clock.now();
    let response = await this.exchange(call);
    if (response.status === 401 && this.access.discardIfOlderThan(sentAt))
      response = await this.exchange(call);

    const { status, body, headers } = response;
    if (status < 300) {
      const value = parseJson(body, schema);
      if (value === undefined)
        throw new TransientError("cluster-unavailable", "its answer could not be read");
      return { value };
    }
    // A throttled request is answered in plain text.
    const { reason, message } = parseJson(body, statusSchema) ?? { message: body || `status ${status}` };
    const wait = Number(headers["retry-after"]) * SECOND;
    return {
      refusal: {
        status,
        reason,
        message,
        retryAt: wait > 0 ? this.runtime.clock.now() + wait : undefined,
      },
    };
  }

  /** An answer in plain text, asked for once. Undefined if its object is gone. A refusal throws `TransientError` too. */
  async text(call: Call, timeout: Millis): Promise<string | undefined> {
    const { status, body } = await this.exchange({ ...call, accept: "*/*" }, timeout);
    if (status < 300) return body;
    if (status === 404) return undefined;
    throw transientErrorOf({ status, ...(parseJson(body, statusSchema) ?? { message: `status ${status}` }) });
  }

  /** A streamed answer. Its lines throw `TransientError` if the connection breaks. */
  async open(call: Call, timeout: Millis): Promise<HttpStream> {
    const sentAt = this.runtime.clock.now();
    const stream = await this.carry(call, timeout, (request) => this.runtime.transport.open(request));
    if (stream.status === 401) this.access.discardIfOlderThan(sentAt);
    async function* lines(): AsyncIterable<string> {
      try {
        yield* stream.lines;
      } catch (error) {
        throw new TransientError("cluster-unavailable", messageOf(error));
      }
    }
    return { status: stream.status, lines: lines(), close: () => stream.close() };
  }

  private exchange(call: Call, timeout = call.timeout ?? TIMEOUT): Promise<HttpResponse> {
    return this.carry(call, timeout, async (request, secrets) => {
      const response = await this.runtime.transport.send(request);
      return response.status < 300 ? response : { ...response, body: withoutSecrets(response.body, secrets) };
    });
  }

  private async carry<T>(
    { route, query = {}, body, contentType = "application/json", accept = "application/json", secret }: Call,
    timeout: Millis,
    send: (request: HttpRequest, secrets: (string | undefined)[]) => Promise<T>,
  ): Promise<T> {
    const sentAt = this.runtime.clock.now();
    const secrets = [secret];
    try {
      const { requests, batch, token, tls } = await this.access.get();
      secrets.push(token);
      const request = await route(requests, batch);
      for (const [name, value] of Object.entries(query))
        if (value !== undefined) request.setQueryParam(name, String(value));
      const headers = {
        accept,
        "user-agent": "rollcall",
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body && { "content-type": contentType }),
      };
      const [method, url] = [request.getHttpMethod(), request.getUrl()];
      return await send({ method, url, headers, body: body && JSON.stringify(body), tls, timeout }, secrets);
    } catch (error) {
      // The cluster's certificate authority may have been rotated.
      this.access.discardIfOlderThan(sentAt);
      throw new TransientError("cluster-unavailable", withoutSecrets(messageOf(error), secrets));
    }
  }
}
