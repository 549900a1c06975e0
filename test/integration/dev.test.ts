import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { sandboxCredentials } from "../../lib/sandbox/credentials.ts";
import { SandboxGitHub } from "../../lib/sandbox/github/github.ts";
import { RealTime } from "../../lib/sandbox/real-time.ts";
import { serve } from "../../lib/sandbox/serve.ts";
import { spawnDev } from "../support/dev-server.ts";
import { useRealCluster } from "./kubernetes/real-cluster.ts";
import { startKubelet } from "./support/kubelet.ts";
import { until } from "./support/tools.ts";

const real = useRealCluster(1);

it("rollcall dev runs a job on a kubeconfig's cluster, and keeps its runner over a restart", async () => {
  const directory = mkdtempSync(join(tmpdir(), "rollcall-dev-"));
  const path = (name) => join(directory, name);
  const namespace = await real.takeNamespace();
  const credentials = sandboxCredentials();
  const timeline = new RealTime();
  let webhookUrl = "";
  const site = await serve((request) => github.handle(request));
  const github = new SandboxGitHub({
    ...credentials.github,
    timeline,
    random: Math.random,
    url: `${site.origin}/acme`,
    deliver: async (delivery) => (await fetch(webhookUrl, { method: "POST", ...delivery })).status,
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

  const config = { github: { url: `${site.origin}/acme` }, cluster: "kind", namespace, pools: { linux: {} } };
  const { appId, privateKey } = JSON.parse(credentials.secrets.app);
  writeFileSync(path("rollcall.yaml"), JSON.stringify(config));
  writeFileSync(path("app.pem"), privateKey);
  const start = async () => {
    const access = [
      "--kubeconfig",
      real.plane.rollcall.kubeconfig,
      "--app-id",
      `${appId}`,
      "--app-key",
      path("app.pem"),
    ];
    const server = spawnDev(path("rollcall.yaml"), "--state", path("state"), ...access);
    onTestFinished(() => server.stop("SIGKILL"));
    webhookUrl = await server.webhookUrl();
    return server;
  };

  const first = await start();
  github.rotateWebhookSecret(readFileSync(path("state/webhook-secret"), "utf8").trim());
  const [job] = github.queueJobs({ count: 1, labels: ["linux"], runs: 15_000 });
  await until("the job to start", () => job.status === "in_progress");
  expect(await first.stop()).toBe(0);

  const second = await start();
  await second.printed(/A runner finished its job/);
  const pods = () => real.plane.admin.client.list(`/api/v1/namespaces/${namespace}/pods`);
  await until("the pod to be deleted", async () => (await pods()).length === 0);
  expect(job.conclusion).toBe("success");
  expect(github.counters.registrations).toBe(1);
  expect(second.output()).not.toContain("the ledger did not have");
});
