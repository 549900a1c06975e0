import { createServer } from "node:https";
import { generate } from "selfsigned";
import { describe, expect, it, onTestFinished } from "vitest";
import { NodeTransport } from "../../../lib/clients/http/transport.ts";
import { KubernetesApi } from "../../../lib/clients/kubernetes/api.ts";
import { Cluster } from "../../../lib/clients/kubernetes/cluster.ts";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import { listen } from "../../support/loopback.ts";

async function authority(name) {
  const extensions = [{ name: "subjectAltName", altNames: [{ type: 7, ip: "127.0.0.1" }] }];
  const options = { keyType: "ec", algorithm: "sha256", extensions };
  const made = await generate([{ name: "commonName", value: name }], options);
  return { key: made.private, cert: made.cert };
}

const [old, rotated] = await Promise.all([authority("old"), authority("rotated")]);
const unavailable = { failure: { cause: "cluster-unavailable", detail: expect.stringContaining("CERT") } };

/** One warm function's client, which has already talked to the cluster under the old authority. */
async function warmClient() {
  const site = { now: 0, published: old, lookUps: 0, requests: 0 };
  const apiServer = createServer(old, (_, response) => {
    site.requests++;
    response.end(JSON.stringify({ metadata: { name: "node" } }));
  });
  const server = `https://${await listen(apiServer)}`;
  const clock = { now: () => site.now, sleep: async () => {} };
  const transport = new NodeTransport(clock);
  onTestFinished(() => transport.close());
  const access = async () => {
    site.lookUps++;
    return { server, tls: { ca: site.published.cert }, token: "token", expiresAt: site.now + 10 * MINUTE };
  };
  const cluster = new Cluster(new KubernetesApi({ clock, transport, clusters: { access } }, "ci"));
  const read = async () => {
    site.now += SECOND;
    return (await cluster.readNode("node")).metadata.name;
  };
  const serveWith = (identity) => {
    apiServer.setSecureContext(identity);
    apiServer.closeAllConnections();
  };
  await read();
  return { site, read, serveWith };
}

describe("a rotated cluster CA", () => {
  it("costs a warm function one failed call, long before its access would expire", async () => {
    const { site, read, serveWith } = await warmClient();
    site.published = rotated;
    serveWith(rotated);

    await expect(read()).rejects.toMatchObject(unavailable);
    expect([await read(), await read()]).toEqual(["node", "node"]);
    expect(site.lookUps).toBe(2);
  });

  it("is sent nothing until EKS publishes it", async () => {
    const { site, read, serveWith } = await warmClient();
    serveWith(rotated);
    for (let call = 0; call < 3; call++) await expect(read()).rejects.toMatchObject(unavailable);
    expect(site.requests).toBe(1);

    site.published = rotated;
    expect(await read()).toBe("node");
  });

  it("costs nothing when both are published for a while first", async () => {
    const { site, read, serveWith } = await warmClient();
    site.published = { cert: `${old.cert}\n${rotated.cert}` };
    site.now += 10 * MINUTE;
    expect(await read()).toBe("node");
    serveWith(rotated);
    expect(await read()).toBe("node");
  });

  it("ends the trust in the old one", async () => {
    const { site, read } = await warmClient();
    site.published = rotated;
    site.now += 10 * MINUTE;
    await expect(read()).rejects.toMatchObject(unavailable);
  });
});
