import { createServer } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { createSend } from "../../../lib/clients/github/http.ts";
import { repositorySchema } from "../../../lib/clients/github/job-payload.ts";
import { ownerAndRepo } from "../../../lib/clients/github/scope-routes.ts";
import { NodeTransport } from "../../../lib/clients/http/transport.ts";
import { listen } from "../../support/loopback.ts";

async function site() {
  const paths = [];
  const server = createServer(({ url }, response) => response.end(String(paths.push(url))));
  const origin = `http://${await listen(server)}`;
  const transport = new NodeTransport();
  onTestFinished(() => transport.close());
  const send = createSend(`${origin}/acme`, transport);
  const readRuns = (name) => send("GET /repos/{owner}/{repo}/actions/runs", ownerAndRepo(name), "token");
  return { paths, origin, transport, readRuns };
}

describe("a name from outside", () => {
  it.each(["acme/..", "../app", "acme/.", "acme/", "/app", "acme"])(
    "is not found, unasked, if it is %s",
    async (name) => {
      const { paths, readRuns } = await site();
      expect(repositorySchema.safeParse({ full_name: name, private: true }).success).toBe(false);
      expect([(await readRuns(name)).status, paths]).toEqual([404, []]);
    },
  );

  it.each([".github", "a..b", "...", "a/../b", "%2e%2e", "a?b#c", "..\\b", ".\t."])(
    "stays one segment if it is %j",
    async (name) => {
      const { paths, readRuns } = await site();
      await readRuns(`acme/${name}`);
      expect(paths).toEqual([`/api/v3/repos/acme/${encodeURIComponent(name)}/actions/runs`]);
    },
  );

  it.each(["..", ".", "%2E."])("reaches no other server either if it is %s", async (name) => {
    const { paths, origin, transport } = await site();
    const url = `${origin}/api/v1/namespaces/runners/pods/${name}?dryRun=All`;
    await expect(transport.send({ method: "DELETE", url, headers: {}, timeout: 5000 })).rejects.toThrow(
      "a name in the path is not valid",
    );
    expect(paths).toEqual([]);
  });
});
