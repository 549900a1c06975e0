import { createServer } from "node:http";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { DynamoStore } from "../../../lib/clients/aws/dynamo-store.ts";
import { CLIENT_TIMEOUTS } from "../../../lib/clients/aws/timeouts.ts";
import { NodeTransport } from "../../../lib/clients/http/transport.ts";
import { MINUTE } from "../../../lib/core/util/time.ts";
import { listen } from "../../support/loopback.ts";

afterEach(() => vi.useRealTimers());

const CLIENTS = {
  AWS: (endpoint) => {
    const client = new DynamoDBClient({
      requestHandler: { ...CLIENT_TIMEOUTS.requestHandler, requestTimeout: 500 },
      endpoint,
      maxAttempts: 1,
      region: "eu-west-1",
      credentials: { accessKeyId: "test", secretAccessKey: "test" },
    });
    onTestFinished(() => client.destroy());
    return () => new DynamoStore(client, "ledger").get({ pk: "p", sk: "s" });
  },
  "GitHub and Kubernetes": (url) => {
    const transport = new NodeTransport();
    onTestFinished(() => transport.close());
    return () => transport.send({ method: "POST", url, headers: {}, timeout: 500 });
  },
};

describe.each(Object.keys(CLIENTS))("the connections to %s", (name) => {
  /** Six idle connections, which `blackhole` makes swallow whatever is sent on them. */
  async function warm() {
    vi.useFakeTimers({ toFake: ["Date"] });
    const [open, dead] = [new Set(), new Set()];
    const seen = { swallowed: 0 };
    const waiting = [];
    const server = createServer(({ socket }, response) => {
      open.add(socket);
      if (dead.has(socket)) seen.swallowed += 1;
      else waiting.push(response);
      if (open.size >= 6) for (const each of waiting.splice(0)) each.end("{}");
    });
    const call = CLIENTS[name](`http://${await listen(server)}`);
    await Promise.all(Array.from({ length: 6 }, call));
    const blackhole = () => {
      for (const socket of open) dead.add(socket);
    };
    return { call, seen, open, blackhole };
  }

  it("are reused while they are fresh", async () => {
    const { call, open } = await warm();
    await call();
    expect(open.size).toBe(6);
  });

  it("are not used after a freeze, in which no timer ran", async () => {
    const { call, seen, blackhole } = await warm();
    blackhole();
    vi.setSystemTime(Date.now() + MINUTE);
    await call();
    expect(seen.swallowed).toBe(0);
  });

  it("cost one attempt in all when they die young", async () => {
    const { call, seen, blackhole } = await warm();
    blackhole();
    await expect(call()).rejects.toThrow();
    await call();
    expect(seen.swallowed).toBe(1);
  });
});
