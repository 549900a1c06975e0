import { createServer } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { GitHubCalls } from "../../../lib/cli/setup/github-calls.ts";
import { networkFor } from "../../../lib/cli/setup/network.ts";
import { NodeTransport } from "../../../lib/clients/http/transport.ts";
import { listen } from "../../support/loopback.ts";

const basic = (text) => `Basic ${Buffer.from(text).toString("base64")}`;

function targetWith(network) {
  const secret = JSON.stringify({ proxy: { username: "stack", password: "stored" } });
  return { inspect: async () => network, backplane: { readSecret: async () => secret } };
}

/** Which of GitHub and two proxies hears the command's call, and with what password. */
async function heardWith(environmentFor) {
  const heard = [];
  const [github, deployed, own] = await Promise.all(
    ["github", "deployed", "own"].map((name) =>
      listen(
        createServer(({ headers }, response) => {
          heard.push([name, headers["proxy-authorization"]]);
          response.writeHead(401).end();
        }),
      ),
    ),
  );
  const target = targetWith({ proxy: { http: `http://${deployed}`, noProxy: [] } });
  const transport = new NodeTransport(Date, await networkFor(target, environmentFor(own)));
  onTestFinished(() => transport.close());
  await new GitHubCalls(`http://${github}`, transport, { now: Date.now, sleep: async () => {} }).reach();
  return heard;
}

describe("setup's own calls", () => {
  it("go through the deployment's proxy", async () => {
    expect(await heardWith(() => ({}))).toEqual([["deployed", basic("stack:stored")]]);
  });

  it("prefer the environment's proxy, which is not given the deployment's password", async () => {
    expect(await heardWith((own) => ({ HTTP_PROXY: own }))).toEqual([["own", undefined]]);
    expect(await heardWith((own) => ({ http_proxy: `http://me:mine@${own}` }))).toEqual([
      ["own", basic("me:mine")],
    ]);
  });

  it("go directly under NO_PROXY", async () => {
    expect(await heardWith(() => ({ NO_PROXY: "example.com, 127.0.0.1" }))).toEqual([["github", undefined]]);
  });

  it("trust the deployment's CA", async () => {
    expect((await networkFor(targetWith({ caBundle: "private" }), {})).caBundle).toContain("private");
  });

  it("refuse a proxy of another kind without quoting it", async () => {
    await expect(networkFor(targetWith({}), { HTTPS_PROXY: "socks5://me:mine@127.0.0.1" })).rejects.toThrow(
      /^HTTPS_PROXY must be a URL such as http:\/\/proxy.example.com:3128.$/,
    );
  });
});
