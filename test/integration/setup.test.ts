import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Browser } from "puppeteer-core";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { sandboxCredentials } from "../../lib/sandbox/credentials.ts";
import { SandboxGitHub } from "../../lib/sandbox/github/github.ts";
import { RealTime } from "../../lib/sandbox/real-time.ts";
import { serve } from "../../lib/sandbox/serve.ts";
import { spawnDev } from "../support/dev-server.ts";
import { SETUP_URL } from "../support/setup-browser.ts";
import { useRealCluster } from "./kubernetes/real-cluster.ts";
import { launchChromium } from "./support/chromium.ts";
import { startKubelet } from "./support/kubelet.ts";
import { run, startDaemon, until } from "./support/tools.ts";

const CLI = ["--import", "tsx", "lib/cli/main.ts"];
const env = { ...process.env, no_proxy: "127.0.0.1" };
const real = useRealCluster(1);
let browser: Browser;

beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** A simulated GitHub, and a way to start `rollcall dev` for it with no credential. */
async function services() {
  const directory = mkdtempSync(join(tmpdir(), "rollcall-setup-"));
  const [file, state] = [join(directory, "rollcall.yaml"), join(directory, "state")];
  const timeline = new RealTime();
  const site = await serve((request) => github.handle(request));
  const deliveries = [];
  const github = new SandboxGitHub({
    ...sandboxCredentials().github,
    timeline,
    random: Math.random,
    url: `${site.origin}/acme`,
    async deliver(delivery) {
      const { status } = await fetch(github.app.hook.url, { method: "POST", ...delivery });
      deliveries.push(status);
      return status;
    },
    connect: 100,
    pickup: 100,
  });
  const kubelet = await startKubelet(real.plane, { startRunner: github.startRunner, nodes: 1 });
  onTestFinished(async () => {
    await kubelet.stop();
    timeline.stop();
    await site.close();
    rmSync(directory, { recursive: true });
  });
  const namespace = await real.takeNamespace();
  const config = { github: { url: `${site.origin}/acme` }, cluster: "kind", namespace, pools: { linux: {} } };
  writeFileSync(file, JSON.stringify(config));
  const startDev = async () => {
    const server = spawnDev(file, "--state", state, "--kubeconfig", real.plane.rollcall.kubeconfig);
    onTestFinished(() => server.stop("SIGKILL"));
    await server.webhookUrl();
    return server;
  };
  return { github, deliveries, state, startDev };
}

it("creates and installs an App in Chromium, and a job runs with it after a restart", async () => {
  const { github, deliveries, state, startDev } = await services();
  const first = await startDev();
  await first.printed(/rollcall setup --dev/);
  const command = [...CLI, "setup", "--dev", "--state", state];
  const setup = startDaemon(process.execPath, command, { env });
  onTestFinished(() => setup.terminate());
  const [, url] = await setup.until("its page", () => SETUP_URL.exec(setup.log()));

  const page = await browser.newPage();
  page.setDefaultTimeout(90_000);
  const press = (label) => Promise.all([page.waitForNavigation(), page.click(`button::-p-text(${label})`)]);
  await page.goto(url);
  expect(await page.$$eval("th", (cells) => cells.map((cell) => cell.textContent))).toEqual([
    "Self-hosted runners (write)",
    "Actions (read)",
    "Metadata (read)",
    "The workflow_job event",
  ]);
  await press("Create it in the organisation acme");
  await press("Create GitHub App");
  expect(await page.title()).toBe("Install rollcall-dev-acme");
  await press("Install");
  expect(await setup.exited, setup.log()).toBe(0);
  expect(setup.log()).toContain("Created the App rollcall-dev-acme (id 2)");

  const { webhookSecret } = sandboxCredentials(1).github;
  expect(readFileSync(join(state, "webhook-secret"), "utf8").trim()).toBe(webhookSecret);
  expect(statSync(join(state, "app-secret.json")).mode & 0o777).toBe(0o600);
  expect(await first.stop()).toBe(0);

  // The new server has another port, as a new tunnel has another address.
  const second = await startDev();
  const again = await run(process.execPath, [...command, "--take-webhook", "--json"], { env });
  expect(JSON.parse(again)).toMatchObject({ origin: "kept", webhook: { url: await second.webhookUrl() } });
  const [job] = github.queueJobs({ count: 1, labels: ["linux"], runs: 500 });
  await until("the job to succeed", () => job.conclusion === "success");
  expect(deliveries[0]).toBe(202);

  const input = sandboxCredentials().github.personalAccessToken;
  const token = await run(process.execPath, [...command, "--token-file", "-", "--replace"], { env, input });
  expect(token).toContain("A token brings no webhook");
  const printed = [first.output(), setup.log(), second.output(), again, token].join();
  expect(printed).not.toMatch(new RegExp(`PRIVATE KEY|${webhookSecret}|${input}`));
});
