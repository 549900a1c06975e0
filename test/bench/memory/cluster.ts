import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { SandboxCluster } from "../../../lib/sandbox/cluster/cluster.ts";
import type { Node, Pod } from "../../../lib/sandbox/cluster/objects.ts";
import { fullNode, fullPod } from "./full-size.ts";

export interface ServedCluster {
  server: string;
  /** What has been sent so far of each kind, in listings and by watches. */
  sent: Record<"Pod" | "Node", { listed: number; listedBytes: number; watched: number }>;
  /** Throws if a request could not be answered. */
  check(): void;
  close(): Promise<void>;
}

/** The simulated cluster on loopback, with pods and nodes as large as real ones. It takes any token. */
export async function serveCluster(cluster: SandboxCluster): Promise<ServedCluster> {
  const nothing = { listed: 0, listedBytes: 0, watched: 0 };
  const sent = { Pod: { ...nothing }, Node: { ...nothing } };
  const failures: unknown[] = [];
  const full = (kind: string, object: Pod & Node): object =>
    kind === "Pod" ? fullPod(object) : kind === "Node" ? fullNode(object) : object;

  function fullBody(body: string): string {
    const value = JSON.parse(body);
    if (value.kind !== "PodList" && value.kind !== "NodeList") return JSON.stringify(full(value.kind, value));
    const kind = value.kind === "PodList" ? "Pod" : "Node";
    const listing = JSON.stringify({
      ...value,
      items: value.items.map((item: Pod & Node) => full(kind, item)),
    });
    sent[kind].listed += value.items.length;
    sent[kind].listedBytes += listing.length;
    return listing;
  }

  function fullEvent(line: string): string {
    const { type, object } = JSON.parse(line);
    if (type === "BOOKMARK" || type === "ERROR") return line;
    sent[object.kind === "Pod" ? "Pod" : "Node"].watched += 1;
    return JSON.stringify({ type, object: full(object.kind, object) });
  }

  async function answer(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const response = cluster.handle({
      method: incoming.method ?? "GET",
      url: `http://cluster.invalid${incoming.url}`,
      headers: {
        authorization: `Bearer ${cluster.token}`,
        "content-type": incoming.headers["content-type"] ?? "",
      },
      body: (await text(incoming)) || undefined,
      timeout: Infinity,
    });
    if (!response) throw new Error("The simulated cluster gave no answer");
    const { status, headers, body, feed } = response;
    outgoing.writeHead(status, headers);
    if (!feed) return void outgoing.end(headers["content-type"]?.includes("json") ? fullBody(body) : body);
    outgoing.once("close", () => feed.close()).flushHeaders();
    feed.follow({ line: (line) => outgoing.write(`${fullEvent(line)}\n`), end: () => outgoing.end() });
  }

  const server = createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) => {
    answer(incoming, outgoing).catch((error: unknown) => failures.push(error));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    sent,
    check() {
      if (failures.length > 0) throw failures[0];
    },
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
