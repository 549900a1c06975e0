import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { renderSetup } from "../../../lib/cli/setup/command.ts";
import { sandboxCredentials } from "../../../lib/sandbox/credentials.ts";
import { createWorld } from "../../../lib/sandbox/world.ts";
import { fetchIn, setUpIn, WEBHOOK_URL } from "../../support/setup.ts";
import { formIn, playBrowser } from "../../support/setup-browser.ts";

const APP = JSON.parse(sandboxCredentials().secrets.app);
const TOKEN = sandboxCredentials().github.personalAccessToken;
const GHES = "https://ghe.example.com/acme";
const on = (url) => ({ github: { url } });

function deployed(pools = { linux: {} }, more = {}) {
  const world = createWorld({ config: { pools, ...more } });
  world.secrets.app = undefined;
  return world;
}

/** A search would find the job too, so its webhook is seen to be accepted. */
async function expectPromptJob(world, options = {}) {
  await world.runFor("2m");
  const post = vi.spyOn(world.host, "postWebhook");
  const [job] = world.githubs.queueJobs({ count: 1, labels: ["linux"], runs: 1000, ...options });
  await world.runFor("40s");
  expect(job.conclusion).toBe("success");
  expect(post.mock.settledResults[0].value.status).toBe(202);
}

describe("creating an App", () => {
  it("stores its key and GitHub's webhook secret, sees it installed, and a job runs", async () => {
    const [world, said] = [deployed(), []];
    const result = await setUpIn(world, {}, { said });
    expect(result).toMatchObject({ origin: "created", problems: [], scopes: ["https://github.com/acme"] });
    expect(world.secrets.webhook).toBe(sandboxCredentials(1).github.webhookSecret);
    expect(world.github.app.hook).toEqual({ url: WEBHOOK_URL, contentType: "json" });
    expect(JSON.stringify([result, said])).not.toMatch(/PRIVATE KEY|webhook-secret|client-secret/);
    await expectPromptJob(world);
  });

  const organisation = { organization_self_hosted_runners: "write", actions: "read", metadata: "read" };
  it.each([
    ["webhooks", {}, organisation, ["workflow_job"]],
    ["scale sets", { source: "scale-set" }, organisation, []],
    [
      "re-runs",
      { rerunInterrupted: true },
      { ...organisation, actions: "write", checks: "read" },
      ["workflow_job"],
    ],
    [
      "a repository",
      on("https://github.com/acme/app"),
      { administration: "write", actions: "read", metadata: "read" },
      ["workflow_job"],
    ],
    ["ghe.com", on("https://acme.ghe.com/acme"), organisation, ["workflow_job"]],
  ])("asks for no more than is needed for %s", async (_, pool, permissions, events) => {
    const { browsed, problems } = await setUpIn(
      deployed({ linux: pool }, pool.github && { github: pool.github }),
    );
    expect([browsed.default_permissions, browsed.default_events]).toEqual([permissions, events]);
    expect("hook_attributes" in browsed).toBe(events.length > 0);
    expect([browsed.public, problems]).toEqual([false, []]);
  });

  it("goes on from the installation when run again, and creates no second App", async () => {
    const world = deployed();
    const browse = (url) => playBrowser(url, { send: fetchIn(world), install: false });
    const first = await setUpIn(world, { wait: 60_000 }, { browse });
    expect(first.problems).toEqual([expect.stringContaining("was not installed in acme")]);
    const stored = world.secrets.app;
    const second = await setUpIn(world, {}, { browse: async () => world.github.app.install("acme") });
    expect(second).toMatchObject({ origin: "kept", problems: [] });
    expect(world.secrets.app).toBe(stored);
  });

  it("gives a second host's App the same webhook secret, and keeps the rest of the App's secret", async () => {
    const world = deployed({ linux: {}, inside: on(GHES) });
    const proxy = { username: "ci", password: "word" };
    world.secrets.app = JSON.stringify({ proxy });
    expect((await setUpIn(world)).remaining).toEqual([GHES]);
    const before = JSON.parse(world.secrets.app);
    // The simulated hosts would otherwise hand out the same secret.
    world.secrets.webhook = "shared";
    world.github.rotateWebhookSecret("shared");
    expect((await setUpIn(world, { scope: "https://GHE.example.com/" })).remaining).toEqual([]);
    const scopes = { "https://ghe.example.com": { appId: 3, privateKey: expect.any(String) } };
    expect(JSON.parse(world.secrets.app)).toEqual({ ...before, proxy, scopes });
    expect(world.secrets.webhook).toBe("shared");
    await expectPromptJob(world, { labels: ["inside"], repository: `${GHES}/app` });
  });

  it("leaves another owner's pools to another App", async () => {
    const world = deployed({ site: on("https://github.com/initech/site"), linux: {} });
    const { browsed, remaining } = await setUpIn(world);
    expect(browsed.default_permissions).toEqual(organisation);
    expect(remaining).toEqual(["https://github.com/initech/site"]);
  });

  const denied = async () => Promise.reject(new Error("AccessDenied"));
  it.each([
    ["AccessDenied", {}, { backplane: () => ({ writeSecret: denied }) }],
    ["HTTPS_PROXY", {}, { send: async () => Promise.reject(new Error("ECONNREFUSED")) }],
    ["your own gateway", {}, { place: { kind: "dev" } }],
    ["Open a tunnel", { webhookUrl: "http://127.0.0.1:8787/webhook" }, {}],
    ["Give --scope one of: https://github.com/acme", { scope: "https://github.com/acm" }, {}],
  ])("says '%s' before it sends anyone to GitHub", async (message, request, options) => {
    const said = [];
    await expect(setUpIn(deployed(), request, { ...options, said })).rejects.toThrow(message);
    expect(said).toEqual([]);
  });

  it("saves a key that cannot be stored to a private file, with which setup can be finished", async () => {
    const world = deployed();
    const directory = mkdtempSync(join(tmpdir(), "rollcall-rescue-"));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    const backplane = ({ writeSecret }) => ({
      writeSecret: (name, value) => (value.includes("privateKey") ? denied() : writeSecret(name, value)),
    });
    const rescueDirectories = [join(directory, "missing"), directory];
    const error = await setUpIn(world, {}, { backplane, rescueDirectories }).catch((thrown) => thrown);
    const path = join(directory, readdirSync(directory)[0]);
    expect(error.message).toContain(`saved in ${path}`);
    expect(error.message).not.toContain("PRIVATE KEY");
    expect(statSync(path).mode & 0o777).toBe(0o600);

    const credential = {
      appId: /--app-id (\d+)/.exec(error.message)[1],
      privateKey: readFileSync(path, "utf8"),
    };
    await setUpIn(world, { credential }, { browse: async () => world.github.app.install("acme") });
    await expectPromptJob(world);
  });

  it("keeps the code out of the error when the key cannot be fetched", async () => {
    const world = deployed();
    const send = async (call) =>
      call.method === "POST"
        ? Promise.reject(new Error(`POST ${call.url} failed`))
        : world.github.handle(call);
    // The browser is answered only after the retries, for which time must run.
    const browse = async (url) => void playBrowser(url, { send: fetchIn(world) }).catch(() => {});
    const error = await setUpIn(world, {}, { send, browse }).catch((thrown) => thrown);
    expect(error.message).toContain("generate a key for it there");
    expect(error.message).not.toMatch(/[0-9a-f]{40}/);
  });
});

describe("the loopback page", () => {
  const statusOf = (url, headers) =>
    new Promise((resolve, reject) =>
      get(url, { headers }, (response) => resolve(response.resume().statusCode)).on("error", reject),
    );

  it("answers only its own address, keeps text as text, and is gone once used", async () => {
    const world = deployed();
    const webhookUrl = `https://hooks.example.com/"><script>&'`;
    let address = "";
    const browse = async (url) => {
      address = url;
      const { origin } = new URL(url);
      const refusals = [
        await statusOf(origin),
        await statusOf(`${origin}/created?code=1&state=${"0".repeat(48)}`),
        await statusOf(url, { host: "example.com" }),
      ];
      const text = await (await fetch(url)).text();
      await playBrowser(url, { send: fetchIn(world) });
      return { refusals, text };
    };
    const { browsed } = await setUpIn(world, { webhookUrl }, { browse });
    expect(browsed.refusals).toEqual([403, 403, 403]);
    expect(browsed.text).not.toContain("<script>");
    expect(JSON.parse(formIn(browsed.text, address).body.get("manifest")).hook_attributes.url).toBe(
      webhookUrl,
    );
    await expect(statusOf(address)).rejects.toThrow();
  });

  it("gives up when nobody comes", async () => {
    await expect(setUpIn(deployed(), { wait: 1 }, { browse: async () => {} })).rejects.toThrow(
      "No App was created",
    );
  });
});

describe("an existing App", () => {
  it("keeps a webhook that goes elsewhere until asked to take it", async () => {
    const world = deployed();
    world.github.app.hook.url = "https://arc.example.com/hook?key=theirs";
    world.github.rotateWebhookSecret("theirs");
    const { problems } = await setUpIn(world, { credential: APP });
    expect(problems).toEqual([expect.stringMatching(/arc\.example\.com, .*--take-webhook/)]);
    expect(world.github.app.hook.url).toContain("arc.example.com");
    expect((await setUpIn(world, { credential: APP, takeWebhook: true })).problems).toEqual([]);
    expect(world.github.app.hook.url).toBe(WEBHOOK_URL);
    await expectPromptJob(world);
  });

  it("has its webhook pointed here when it has no URL", async () => {
    const world = deployed();
    world.github.app.hook.url = "";
    expect((await setUpIn(world, { credential: APP })).webhook).toEqual({
      kind: "connected",
      url: WEBHOOK_URL,
    });
  });

  it("is told what it lacks", async () => {
    const world = deployed({ linux: { rerunInterrupted: true } });
    world.github.withhold("actions-write");
    Object.assign(world.github.app, { hook: undefined, grant: { ...world.github.app.grant, events: [] } });
    expect((await setUpIn(world, { credential: APP })).problems).toEqual([
      expect.stringContaining("lacks Actions (write), the workflow_job event."),
      expect.stringContaining("tick Active"),
    ]);
  });

  it.each([
    [{ ...APP, appId: 9 }, "refused the key of App 9"],
    [{ token: "expired" }, "401 Bad credentials"],
  ])("or token is not stored if GitHub refuses it", async (credential, message) => {
    const world = deployed();
    await expect(setUpIn(world, { credential })).rejects.toThrow(message);
    expect(world.secrets.app).toBeUndefined();
  });
});

describe("a token", () => {
  it("replaces a stored App only when asked, and comes with the steps for its webhook", async () => {
    const world = deployed();
    const rest = { scopes: { "https://ghe.example.com": { token: "other" } } };
    world.secrets.app = JSON.stringify({ ...APP, installationId: 4242, ...rest });
    const credential = { token: `${TOKEN}\n` };
    await expect(setUpIn(world, { credential })).rejects.toThrow("Add --replace");
    const result = await setUpIn(world, { credential, replace: true });
    expect(JSON.parse(world.secrets.app)).toEqual({ token: TOKEN, ...rest });
    const text = renderSetup(result, { kind: "dev" }, { state: ".rollcall" }).join("\n");
    expect(text).toContain(`Payload URL   ${WEBHOOK_URL}`);
    expect(text).not.toMatch(new RegExp(`${TOKEN}|${world.secrets.webhook}`));
    await expectPromptJob(world);
  });

  it("is the only way into an enterprise", async () => {
    const scope = "https://github.com/enterprises/acme";
    const world = deployed({ linux: {}, shared: { ...on(scope), source: "scale-set" } });
    await expect(setUpIn(world, { scope })).rejects.toThrow("An App cannot manage");
    expect(await setUpIn(world, { scope, credential: { token: TOKEN } })).toMatchObject({
      webhook: { kind: "unneeded" },
      remaining: ["https://github.com/acme"],
    });
    expect(JSON.parse(world.secrets.app)).toEqual({ scopes: { [scope]: { token: TOKEN } } });
  });
});
