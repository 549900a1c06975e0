import { once } from "node:events";
import type { RequestListener, ServerResponse } from "node:http";
import { createServer as createPlainServer } from "node:http";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { generate } from "selfsigned";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { NodeTransport } from "../../../lib/clients/http/transport.ts";
import { MINUTE } from "../../../lib/core/util/time.ts";
import type { HttpRequest } from "../../../lib/runtime/runtime.ts";
import { listen } from "../../support/loopback.ts";

async function selfSigned() {
  const extensions = [{ name: "subjectAltName", altNames: [{ type: 7, ip: "127.0.0.1" }] }];
  const made = await generate([{ name: "commonName", value: "test" }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions,
  });
  return { key: made.private, cert: made.cert };
}

const [identity, stranger] = await Promise.all([selfSigned(), selfSigned()]);
const ok: RequestListener = (_, response) => response.end("ok");

async function connect(listener = ok) {
  const server = createServer(identity, listener);
  const seen = { handshakes: 0, requests: 0 };
  server.on("secureConnection", () => seen.handshakes++).on("request", () => seen.requests++);
  const url = `https://${await listen(server)}/path`;
  const clock = { time: 0, now: () => clock.time };
  const transport = new NodeTransport(clock);
  onTestFinished(() => transport.close());
  const plain = { method: "GET", url, headers: {}, tls: { ca: identity.cert }, timeout: MINUTE };
  const send = (request: Partial<HttpRequest> = {}) => transport.send({ ...plain, ...request });
  const open = (request: Partial<HttpRequest> = {}) => transport.open({ ...plain, ...request });
  return { server, url, seen, clock, send, open };
}

it("makes one TLS handshake for fifty calls", async () => {
  const { send, seen } = await connect();
  for (let call = 0; call < 50; call++) await send();
  expect(seen).toEqual({ handshakes: 1, requests: 50 });
});

it.each(["POST", "PATCH", "DELETE"])("carries the headers and body of a %s both ways", async (method) => {
  const { send } = await connect(async (request, response) => {
    response.writeHead(422, { "X-Seen": [String(request.method), String(request.headers.accept)] });
    response.end(await text(request));
  });
  expect(await send({ method, headers: { accept: "text/plain" }, body: "naïve 😀" })).toMatchObject({
    status: 422,
    headers: { "x-seen": `${method}, text/plain` },
    body: "naïve 😀",
  });
});

it("speaks plain HTTP too, and follows no redirect", async () => {
  const { send } = await connect();
  const host = await listen(
    createPlainServer((_, response) => response.writeHead(302, { location: "/" }).end()),
  );
  expect(await send({ url: `http://${host}/old` })).toMatchObject({ status: 302 });
});

it("does not lend a trusted connection to a call with another CA", async () => {
  const { send } = await connect();
  await send();
  await expect(send({ tls: { ca: stranger.cert } })).rejects.toThrow("SELF_SIGNED_CERT");
});

it("gives up on a silent server", async () => {
  const { send } = await connect(() => {});
  await expect(send({ timeout: 50 })).rejects.toThrow("no whole answer within 50 ms");
});

it("gives up on an answer that trickles for ever", async () => {
  const { send } = await connect((_, response) => {
    const drip = setInterval(() => response.write("."), 5);
    response.on("close", () => clearInterval(drip));
  });
  await expect(send({ timeout: 100 })).rejects.toMatchObject({ code: "ETIMEDOUT" });
});

it("rejects an answer that is cut short", async () => {
  const { send } = await connect((_, response) => response.write("half", () => response.destroy()));
  await expect(send()).rejects.toThrow("ECONNRESET");
});

it("posts on a new connection when the server closed the idle one unnoticed", async () => {
  const { send, server, seen } = await connect();
  await send();
  server.closeAllConnections();
  expect(await send({ method: "POST", body: "{}" })).toMatchObject({ status: 200 });
  expect(seen).toEqual({ handshakes: 2, requests: 2 });
});

it("does not trust a connection that sat through a long freeze", async () => {
  const { send, clock, seen } = await connect();
  await Promise.all([send(), send(), send()]);
  clock.time += 6 * MINUTE;
  await send({ method: "POST" });
  expect(seen.handshakes).toBe(4);
});

it("repeats a GET that a kept connection lost, but never a POST", async () => {
  const used = new WeakSet();
  const { send, seen } = await connect(({ socket }, response) => {
    if (used.has(socket)) socket.destroy();
    else response.end("ok");
    used.add(socket);
  });
  await send();
  expect(await send()).toMatchObject({ body: "ok" });
  await expect(send({ method: "POST" })).rejects.toThrow("ECONNRESET");
  expect(seen.requests).toBe(4);
});

it("keeps headers, bodies and queries out of its errors", async () => {
  const { send, url } = await connect(({ socket }) => socket.end("not HTTP: hunter2\r\n"));
  const requests = [
    { url: `${url}?token=hunter2`, method: "POST", headers: { authorization: "hunter2" }, body: "hunter2" },
    { headers: { authorization: "hunter2\n" } },
    { url: "hunter2" },
  ];
  for (const request of requests) {
    const error = await send(request).catch((thrown) => thrown);
    expect(error.name).toBe("TransportError");
    expect(inspect(error, { depth: null, showHidden: true })).not.toContain("hunter2");
  }
});

describe("a stream", () => {
  /** The server has sent its headers, and sends the rest when the test says so. */
  async function opened(request: Partial<HttpRequest> = {}) {
    let response: ServerResponse;
    const connection = await connect((_, outgoing) => {
      response = outgoing;
      outgoing.flushHeaders();
    });
    const stream = await connection.open(request);
    const lines = stream.lines[Symbol.asyncIterator]();
    return { stream, response, next: async () => (await lines.next()).value };
  }

  async function all(lines: AsyncIterable<string>) {
    const read: string[] = [];
    for await (const line of lines) read.push(line);
    return read;
  }

  it("gives each line as it comes, and ends with the body", async () => {
    const { stream, response, next } = await opened();
    expect(stream.status).toBe(200);
    response.write("one\ntwo\n");
    expect([await next(), await next()]).toEqual(["one", "two"]);
    response.end("three\n");
    expect([await next(), await next()]).toEqual(["three", undefined]);
  });

  it("joins lines that are split across chunks and inside characters", async () => {
    const { stream, response } = await opened();
    const read = all(stream.lines);
    for (const byte of Buffer.from("naïve 😀\n\na\u2028b\nlast")) {
      response.write(Buffer.of(byte));
      await sleep(1);
    }
    response.end();
    expect(await read).toEqual(["naïve 😀", "", "a\u2028b", "last"]);
  });

  it("ends a waiting reader on close, and hangs up", async () => {
    const { stream, response, next } = await opened();
    response.write("one\nhalf");
    await next();
    const waiting = next();
    stream.close();
    expect(await waiting).toBeUndefined();
    await once(response, "close");
  });

  it("gives nothing after close, even lines that had come", async () => {
    const { stream, response, next } = await opened();
    response.write("one\ntwo\n");
    await next();
    stream.close();
    expect(await next()).toBeUndefined();
  });

  it("can be closed unread, and twice", async () => {
    const { stream } = await opened();
    stream.close();
    stream.close();
    expect(await all(stream.lines)).toEqual([]);
  });

  it("hangs up when its reader leaves", async () => {
    const { stream, response } = await opened();
    response.write("one\n");
    for await (const _ of stream.lines) break;
    await once(response, "close");
  });

  it("throws when the connection breaks, and gives no half line", async () => {
    const { response, next } = await opened();
    response.write("one\nhalf");
    expect(await next()).toBe("one");
    response.destroy();
    await expect(next()).rejects.toMatchObject({ name: "TransportError", code: "ECONNRESET" });
  });

  it("throws at the deadline, however lively it is", async () => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const { response, next } = await opened({ timeout: 500 });
    for (let line = 0; line < 5; line++) {
      response.write("line\n");
      expect(await next()).toBe("line");
      vi.advanceTimersByTime(100);
    }
    await expect(next()).rejects.toMatchObject({ code: "ETIMEDOUT" });
  });

  it("is refused when no headers come in time", async () => {
    const { open } = await connect(() => {});
    await expect(open({ timeout: 50 })).rejects.toMatchObject({ code: "ETIMEDOUT" });
  });

  it("gives an error status with its body, and keeps the connection", async () => {
    const { open, send, seen } = await connect((_, response) => response.writeHead(403).end('{"code":403}'));
    const stream = await open();
    expect([stream.status, await all(stream.lines)]).toEqual([403, ['{"code":403}']]);
    stream.close();
    await send();
    expect(seen).toEqual({ handshakes: 1, requests: 2 });
  });
});
