import http from "node:http";
import https from "node:https";
import type { Socket } from "node:net";
import { text } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { type Millis, SECOND } from "./core/time.ts";
import type { Clock, HttpRequest, HttpResponse, HttpStream, Transport } from "./runtime.ts";

/** Servers and NAT gateways drop idle connections, and a frozen function may never hear of it. */
const LONGEST_IDLE: Millis = 20 * SECOND;
const REPEATABLE_METHODS = new Set(["GET", "HEAD", "PUT", "DELETE"]);
const CONNECTION_LOST = new Set(["ECONNRESET", "EPIPE"]);

/** Has no `cause`: Node's own errors can hold bytes of the exchange, and these end up in logs. */
export class TransportError extends Error {
  override readonly name = "TransportError";

  constructor(
    request: HttpRequest,
    /** Node's code for the failure, such as `ECONNREFUSED`; `ETIMEDOUT` past the deadline. */
    readonly code: string,
  ) {
    const reason = code === "ETIMEDOUT" ? `no whole answer within ${request.timeout} ms` : code;
    super(`${request.method} ${withoutSecrets(request.url)} failed: ${reason}`);
  }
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
  private readonly idleSince = new WeakMap<Socket, Millis>();
  private closed = false;

  constructor(private readonly clock: Pick<Clock, "now"> = Date) {
    for (const agent of [this.plain, this.secure]) {
      agent.on("free", (socket: Socket) => this.idleSince.set(socket, this.clock.now()));
    }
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
    this.plain.destroy();
    this.secure.destroy();
  }

  /** Resolves once the headers have come. The deadline runs on until the body has been read or dropped. */
  private async begin(request: HttpRequest): Promise<Exchange> {
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), request.timeout);
    const fail = (error: unknown): never => {
      clearTimeout(timer);
      throw new TransportError(request, deadline.signal.aborted ? "ETIMEDOUT" : codeOf(error));
    };
    const response = await this.dropStaleConnections()
      .then(() => this.dispatch(request, deadline.signal))
      .catch(fail);
    return { response: response.once("close", () => clearTimeout(timer)), fail };
  }

  private dispatch(request: HttpRequest, signal: AbortSignal): Promise<http.IncomingMessage> {
    const { method, body, tls } = request;
    const url = new URL(request.url);
    const [client, agent] = url.protocol === "https:" ? [https, this.secure] : [http, this.plain];
    // Node adds no length to the body of a DELETE by itself.
    const length = body === undefined ? {} : { "content-length": Buffer.byteLength(body) };
    const headers = { ...request.headers, ...length };
    return new Promise((resolve, reject) => {
      let answered = false;
      const outgoing = client.request(url, { ...tls, agent, method, headers, signal }, (response) => {
        answered = true;
        resolve(response);
      });
      outgoing.on("error", (error) => {
        const wasStale = outgoing.reusedSocket && !answered && CONNECTION_LOST.has(codeOf(error));
        // Any other method may have taken effect, and only its caller can find out.
        if (wasStale && !this.closed && REPEATABLE_METHODS.has(method))
          resolve(this.dispatch(request, signal));
        else reject(error);
      });
      outgoing.end(body);
    });
  }

  private async dropStaleConnections(): Promise<void> {
    // Between two turns of the event loop, Node reads any close that came while the process was frozen.
    await setImmediate();
    await setImmediate();
    const now = this.clock.now();
    for (const socket of [this.plain, this.secure].flatMap((agent) =>
      Object.values(agent.freeSockets).flat(),
    )) {
      if (!socket) continue;
      const idle = now - (this.idleSince.get(socket) ?? now);
      if (!socket.readable || !socket.writable || idle > LONGEST_IDLE) socket.destroy().emit("agentRemove");
    }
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
