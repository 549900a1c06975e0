import { createServer as createPlainServer } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { inspect } from "node:util";
import { generate } from "selfsigned";
import { describe, expect, it, onTestFinished } from "vitest";
import { bypassing } from "../../../lib/clients/http/no-proxy.ts";
import { NodeTransport } from "../../../lib/clients/http/transport.ts";
import { MINUTE } from "../../../lib/core/util/time.ts";
import { listen } from "../../support/loopback.ts";

/** A CA, and a certificate for loopback that it has signed. */
async function authority(name: string) {
  const options = { keyType: "ec", algorithm: "sha256" };
  const root = await generate([{ name: "commonName", value: name }], {
    ...options,
    extensions: [{ name: "basicConstraints", cA: true }],
  });
  const leaf = await generate([{ name: "commonName", value: "server" }], {
    ...options,
    ca: { key: root.private, cert: root.cert },
    extensions: [{ name: "subjectAltName", altNames: [{ type: 7, ip: "127.0.0.1" }] }],
  });
  return { ca: root.cert, identity: { key: leaf.private, cert: leaf.cert } };
}

const [company, cluster] = await Promise.all([authority("company"), authority("cluster")]);
const PASSWORD = "p@ss:wörd%";
const basic = (password: string) => `Basic ${Buffer.from(`ci:${password}`).toString("base64")}`;
const secretWith = (password: string) => JSON.stringify({ appId: 1, proxy: { username: "ci", password } });

async function startServer({ identity }) {
  const server = createServer(identity, async (request, response) =>
    response.end(`${request.headers["proxy-authorization"] ?? "ok"}${await text(request)}\n`),
  );
  return `https://${await listen(server)}/path`;
}

/** It tunnels to loopback only, and answers plain requests itself. */
async function startProxy(server = createPlainServer(), scheme = "http") {
  const proxy = { tunnels: 0, password: undefined, status: 200, silent: false, url: "" };
  const statusFor = ({ headers }) =>
    proxy.password && headers["proxy-authorization"] !== basic(proxy.password) ? 407 : proxy.status;
  server.on("request", async (request, response) =>
    response.writeHead(statusFor(request)).end(`proxied ${request.url} ${await text(request)}`),
  );
  server.on("connect", (request, client) => {
    onTestFinished(() => void client.destroy());
    client.on("error", () => client.destroy());
    if (proxy.silent) return;
    const status = statusFor(request);
    if (status !== 200) return void client.end(`HTTP/1.1 ${status} No\r\n\r\n${request.rawHeaders}`);
    proxy.tunnels++;
    const upstream = connect(Number(request.url.split(":")[1]), "127.0.0.1", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(upstream).pipe(client);
    });
    upstream.on("error", () => client.destroy());
  });
  proxy.url = `${scheme}://${await listen(server)}`;
  return proxy;
}

async function setUp({ noProxy = [], through = startProxy(), ...network } = {}) {
  const [proxy, url] = await Promise.all([through, startServer(company)]);
  const site = { now: 0, secret: undefined, reads: 0 };
  const transport = new NodeTransport(
    { now: () => site.now },
    {
      proxy: { http: proxy.url, https: proxy.url, noProxy },
      caBundle: company.ca,
      secrets: { read: async () => ++site.reads && site.secret },
      ...network,
    },
  );
  onTestFinished(() => transport.close());
  const plain = { method: "GET", url, headers: {}, timeout: MINUTE };
  const send = (request = {}) => transport.send({ ...plain, ...request });
  return { proxy, site, send, open: () => transport.open(plain) };
}

describe("a private CA", () => {
  it("is trusted only when it is configured", async () => {
    expect((await (await setUp({ proxy: undefined })).send()).body).toBe("ok\n");
    await expect((await setUp({ caBundle: undefined })).send()).rejects.toThrow("UNABLE_TO_VERIFY");
  });

  it("leaves a cluster's own CA in force through the tunnel, and for that cluster alone", async () => {
    const { send, proxy } = await setUp();
    const url = await startServer(cluster);
    expect((await send({ url, tls: { ca: cluster.ca } })).body).toBe("ok\n");
    expect(proxy.tunnels).toBe(1);
    await expect(send({ url })).rejects.toThrow("UNABLE_TO_VERIFY");
  });

  it("may stand in for a cluster, as a proxy that inspects TLS does", async () => {
    expect((await (await setUp()).send({ tls: { ca: cluster.ca } })).body).toBe("ok\n");
  });

  it("vouches for a proxy that itself speaks TLS", async () => {
    const { send, proxy } = await setUp({ through: startProxy(createServer(company.identity), "https") });
    expect([(await send()).body, proxy.tunnels]).toEqual(["ok\n", 1]);
  });
});

describe("a proxy", () => {
  it("carries twenty calls in one tunnel, and a new one after a long pause", async () => {
    const { send, proxy, site } = await setUp();
    for (let call = 0; call < 20; call++) await send();
    expect([proxy.tunnels, site.reads]).toEqual([1, 1]);
    site.now += MINUTE;
    await send();
    expect(proxy.tunnels).toBe(2);
  });

  it("carries a stream", async () => {
    const { open, proxy } = await setUp();
    const lines = [];
    for await (const line of (await open()).lines) lines.push(line);
    expect([lines, proxy.tunnels]).toEqual([["ok"], 1]);
  });

  it("is asked for plain HTTP by the whole URL", async () => {
    const { send, proxy } = await setUp();
    const url = `${proxy.url}/path?x=1`;
    for (const body of ["first", "second"])
      expect((await send({ url, method: "POST", body })).body).toBe(`proxied ${url} ${body}`);
  });

  it("is passed by for what noProxy lists", async () => {
    const { send, proxy, site } = await setUp({ noProxy: ["127.0.0.0/8"] });
    expect([(await send()).body, proxy.tunnels, site.reads]).toEqual(["ok\n", 0, 0]);
  });

  it("does not have its refusal taken for the server's", async () => {
    const { send, proxy } = await setUp();
    proxy.status = 403;
    await expect(send()).rejects.toThrow("failed: the proxy answered 403");
  });

  it("is given up on when it never answers", async () => {
    const { send, proxy } = await setUp();
    proxy.silent = true;
    await expect(send({ timeout: 50 })).rejects.toThrow("no whole answer within 50 ms");
  });
});

describe("a proxy's credentials", () => {
  it("come from the App's secret, and do not reach the server", async () => {
    const { send, proxy, site } = await setUp();
    proxy.password = PASSWORD;
    site.secret = secretWith(PASSWORD);
    expect((await send()).body).toBe("ok\n");
  });

  it.each(["https", "http"])("stay out of the error when refused for %s", async (scheme) => {
    const { send, proxy, site } = await setUp();
    proxy.password = "another";
    site.secret = secretWith(PASSWORD);
    const error = await send(scheme === "http" ? { url: proxy.url } : {}).catch((thrown) => thrown);
    expect(error.message).toContain("the proxy answered 407. Check proxy.username and proxy.password");
    for (const form of [PASSWORD, basic(PASSWORD).slice(6)]) expect(inspect(error)).not.toContain(form);
    expect(site.reads).toBe(1);
  });

  it("are read again once refused, so a changed password fails no call", async () => {
    const { send, proxy, site } = await setUp();
    await send();
    proxy.password = PASSWORD;
    Object.assign(site, { secret: secretWith(PASSWORD), now: MINUTE });
    expect((await send({ method: "POST", body: " once" })).body).toBe("ok once\n");
  });

  it("are refused in words when they have the wrong shape", async () => {
    const { send, site } = await setUp();
    site.secret = JSON.stringify({ proxy: `ci:${PASSWORD}` });
    await expect(send()).rejects.toThrow(
      /proxy in the App's secret must have username and password, both as text$/,
    );
  });
});

it.each([
  ["*", "https://example.com", true],
  ["example.com", "https://API.example.com./x", true],
  [".Example.com", "https://example.com", true],
  ["*.example.com", "https://a.b.example.com", true],
  ["example.com", "https://notexample.com", false],
  ["example.com:443", "https://example.com", true],
  ["example.com:8443", "https://example.com", false],
  ["a.test, example.com", "https://example.com", true],
  ["10.0.0.0/8", "https://10.1.2.3:6443", true],
  ["10.0.0.0/8", "https://11.1.2.3", false],
  ["10.0.0.0/80", "https://10.0.0.0", false],
  ["2.3", "https://10.1.2.3", false],
  ["fd00::/8", "https://[fd00::1]", true],
  ["[::1]:443", "https://[::1]", true],
])("noProxy %s for %s: %s", (entry, url, direct) => {
  expect(bypassing([entry])(new URL(url))).toBe(direct);
});
