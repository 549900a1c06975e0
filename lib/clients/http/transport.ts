import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import type { Deployment } from "../../core/model/pool.ts";
import type {
  Clock,
  HttpRequest,
  HttpResponse,
  HttpStream,
  Secrets,
  Transport,
} from "../../runtime/runtime.ts";
import { IdleConnections } from "./idle-connections.ts";
import type { Proxies } from "./proxies.ts";
import { AUTHENTICATION_REQUIRED, ProxyFailure, proxyRefusal } from "./proxy-failure.ts";
import { Trust } from "./trust.ts";
import { hasDotSegment } from "./url-path.ts";

const REPEATABLE_METHODS = new Set(["GET", "HEAD", "PUT", "DELETE"]);
const CONNECTION_LOST = new Set(["ECONNRESET", "EPIPE"]);

/** Has no `cause`: Node's own errors can hold bytes of the exchange, and these end up in logs. */
export class TransportError extends Error {
  override readonly name = "TransportError";

  constructor(
    request: HttpRequest,
    /** Node's code for the failure, such as `ECONNREFUSED`; `ETIMEDOUT` past the deadline. */
    readonly code: string,
    reason: string = code === "ETIMEDOUT" ? `no whole answer within ${request.timeout} ms` : code,
  ) {
    super(`${request.method} ${withoutSecrets(request.url)} failed: ${reason}`);
  }
}

export interface Network extends Pick<Deployment, "proxy" | "caBundle"> {
  /** The App's secret may hold the proxy's credentials. */
  secrets?: Secrets;
}

interface Exchange {
  response: http.IncomingMessage;
  /** Throws what broke the exchange as a `TransportError`. */
  fail(error: unknown): never;
}

/** HTTP and HTTPS. Node's agents keep connections apart by origin and by TLS material. */
export class NodeTransport implements Transport {
  private readonly plain = new http.Agent({ keepAlive: true });
  private readonly secure = new https.Agent({ keepAlive: true });
  private readonly idle: IdleConnections;
  private readonly trust: Trust;
  private proxies: Promise<Proxies> | undefined;
  private closed = false;

  constructor(
    private readonly clock: Pick<Clock, "now"> = Date,
    private readonly network: Network = {},
  ) {
    this.trust = new Trust(network.caBundle);
    this.idle = new IdleConnections(clock);
    for (const agent of [this.plain, this.secure]) this.idle.watch(agent);
  }

  async send(request: HttpRequest): Promise<HttpResponse> {
    const { response, fail } = await this.begin(request);
    return {
      status: Number(response.statusCode),
      headers: headersOf(response),
      body: await text(response).catch(fail),
    };
  }

  async open(request: HttpRequest): Promise<HttpStream> {
    const { response, fail } = await this.begin(request);
    let closed = false;
    async function* untilClosed(): AsyncGenerator<string> {
      try {
        for await (const line of linesOf(response.setEncoding("utf8"))) {
          if (closed) return;
          yield line;
        }
      } catch (error) {
        if (!closed) fail(error);
      }
    }
    return {
      status: Number(response.statusCode),
      lines: untilClosed(),
      close() {
        closed = true;
        response.destroy();
      },
    };
  }

  close(): void {
    this.closed = true;
    this.idle.destroyAgents();
  }

  /** Imported late, so that a deployment with no proxy never loads the agents. */
  private loadProxies(): Promise<Proxies> | undefined {
    const { proxy, secrets } = this.network;
    if (!proxy) return undefined;
    this.proxies ??= import("./proxies.ts").then(({ Proxies }) => {
      const proxies = new Proxies({
        proxy,
        secrets,
        clock: this.clock,
        secureContext: this.trust.secureContext,
      });
      for (const agent of proxies.agents) this.idle.watch(agent);
      return proxies;
    });
    return this.proxies;
  }

  /** Resolves once the headers have come. The deadline runs on until the body has been read or dropped. */
  private async begin(request: HttpRequest): Promise<Exchange> {
    if (hasDotSegment(request.url))
      throw new TransportError(request, "EINVAL", "a name in the path is not valid");
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), request.timeout);
    const fail = (error: unknown): never => {
      clearTimeout(timer);
      if (deadline.signal.aborted) throw new TransportError(request, "ETIMEDOUT");
      throw new TransportError(
        request,
        codeOf(error),
        error instanceof ProxyFailure ? error.message : undefined,
      );
    };
    // A request that still waits for its tunnel or the proxy's credentials does not heed the signal.
    const late = new Promise<never>((_, reject) => deadline.signal.addEventListener("abort", reject));
    const response = await Promise.race([this.route(request, deadline.signal), late]).catch(fail);
    return { response: response.once("close", () => clearTimeout(timer)), fail };
  }

  private async route(request: HttpRequest, signal: AbortSignal): Promise<http.IncomingMessage> {
    const proxies = await this.loadProxies();
    const attempt = async (): Promise<http.IncomingMessage> => {
      const proxy = await proxies?.agentFor(new URL(request.url));
      await this.dropStaleConnections();
      return this.dispatch(request, signal, proxy);
    };
    return attempt().catch((error: unknown) => {
      // The proxy passed nothing on, so any method can be repeated.
      const unauthorised = error instanceof ProxyFailure && error.status === AUTHENTICATION_REQUIRED;
      if (unauthorised && proxies?.doubtCredentials()) return attempt();
      throw error;
    });
  }

  private dispatch(
    request: HttpRequest,
    signal: AbortSignal,
    proxy?: http.Agent,
  ): Promise<http.IncomingMessage> {
    const { method, body } = request;
    const url = new URL(request.url);
    const [client, direct] = url.protocol === "https:" ? [https, this.secure] : [http, this.plain];
    const connection = { ...this.trust.optionsFor(request.tls), agent: proxy ?? direct };
    // Node adds no length to the body of a DELETE by itself.
    const length = body === undefined ? {} : { "content-length": Buffer.byteLength(body) };
    const headers = { ...request.headers, ...length };
    return new Promise((resolve, reject) => {
      let answered = false;
      const outgoing = client.request(url, { ...connection, method, headers, signal }, (response) => {
        answered = true;
        if (proxy && response.statusCode === AUTHENTICATION_REQUIRED) refuse(response.statusCode);
        else resolve(response);
      });
      this.idle.dropOthersIfUnanswered(outgoing);
      const refuse = (status: number): void => {
        reject(proxyRefusal(status));
        outgoing.destroy();
      };
      // Left alone, the agent would pass a refused tunnel off as the server's answer.
      outgoing.on("proxyConnect", ({ statusCode }: { statusCode: number }) => {
        if (client === https && statusCode !== 200) refuse(statusCode);
      });
      outgoing.on("error", (error) => {
        const wasStale = outgoing.reusedSocket && !answered && CONNECTION_LOST.has(codeOf(error));
        // Any other method may have taken effect, and only its caller can find out.
        if (wasStale && !this.closed && REPEATABLE_METHODS.has(method))
          resolve(this.dispatch(request, signal, proxy));
        else reject(error);
      });
      outgoing.end(body);
    });
  }

  private async dropStaleConnections(): Promise<void> {
    // Between two turns of the event loop, Node reads any close that came while the process was frozen.
    await setImmediate();
    await setImmediate();
    this.idle.dropStale();
  }
}

/** Breaks at a line feed alone, since JSON may hold other line separators unescaped. */
async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let unfinished = "";
  for await (const chunk of chunks) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
  if (unfinished) yield unfinished;
}

function headersOf(response: http.IncomingMessage): Record<string, string> {
  return Object.fromEntries(
    Object.entries(response.headersDistinct).map(([name, values = []]) => [name, values.join(", ")]),
  );
}

function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "unknown error";
}

function withoutSecrets(url: string): string {
  const parsed = URL.parse(url);
  return parsed ? parsed.origin + parsed.pathname : "(malformed URL)";
}
