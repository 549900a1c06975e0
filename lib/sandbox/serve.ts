import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { HttpRequest, HttpResponse } from "../runtime/runtime.ts";
import { messageOf } from "../runtime/transient-error.ts";
import { isHeld } from "./held.ts";

/** As much as a function URL takes. */
const MOST_BYTES = 6 * 1024 * 1024;

export interface Served {
  origin: string;
  close(): Promise<void>;
}

export type Handle = (request: HttpRequest) => HttpResponse | Promise<HttpResponse>;

/** Puts a handler on a socket: on loopback and any free port unless told otherwise. */
export async function serve(handle: Handle, { host = "127.0.0.1", port = 0 } = {}): Promise<Served> {
  let origin = "";
  const answer = async (incoming: IncomingMessage): Promise<HttpResponse> => {
    const body = await bodyOf(incoming);
    if (body === undefined)
      return { status: 413, headers: {}, body: `The body is over ${MOST_BYTES} bytes.\n` };
    const headers = Object.fromEntries(
      Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]),
    );
    const url = `${origin}${incoming.url}`;
    return handle({
      method: incoming.method ?? "GET",
      url,
      headers,
      body: body || undefined,
      timeout: Infinity,
    });
  };
  const server = createServer(async (incoming, outgoing) => {
    const response = await answer(incoming).catch(
      (error: unknown): HttpResponse => ({
        status: 500,
        headers: { "content-type": "text/plain" },
        body: `${messageOf(error)}\n`,
      }),
    );
    send(response, outgoing);
  });
  await once(server.listen(port, host), "listening");
  origin = `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
  return {
    origin,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function send(response: HttpResponse, outgoing: ServerResponse): void {
  if (!isHeld(response)) {
    outgoing.writeHead(response.status, response.headers).end(response.body);
    return;
  }
  const hangUp = response.hold((answer) => send(answer, outgoing));
  if (outgoing.closed) hangUp();
  else outgoing.once("close", hangUp);
}

/** Undefined if it is too large. The rest is read and dropped, so that the sender gets the answer. */
async function bodyOf(incoming: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of incoming) {
    length += chunk.length;
    if (length <= MOST_BYTES) chunks.push(chunk);
  }
  return length > MOST_BYTES ? undefined : Buffer.concat(chunks).toString();
}
