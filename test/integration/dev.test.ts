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

const SOURCES = ["webhook", "scale-set"];
const JOB_LENGTH = 1_234_567;

const real = useRealCluster(SOURCES.length);

/** The job ends when the test says so, however slow the machine is. */
class Timeline extends RealTime {
  endJob = () => {};

  after(delay, step) {
    if (delay !== JOB_LENGTH) return super.after(delay, step);
    this.endJob = step;
    return () => {
      this.endJob = () => {};
    };
  }
}

it.each(SOURCES)(
  "rollcall dev runs a %s job on a real cluster, and keeps its runner over a restart",
  async (source) => {
    const directory = mkdtempSync(join(tmpdir(), "rollcall-dev-"));
    const path = (name) => join(directory, name);
    const namespace = await real.takeNamespace();
    const credentials = sandboxCredentials();
    const timeline = new Timeline();
    let webhookUrl = "";
    let startHeard = false;
    let registrations = 0;
    let sessions = 0;
    let acknowledged = 0;
    const site = await serve((request) => {
      const response = github.handle(request);
      const granted = response.status < 300 ? `${request.method} ${new URL(request.url).pathname}` : "";
      if (granted.endsWith("jitconfig")) registrations++;
      if (granted.endsWith("/sessions")) sessions++;
      // The first message tells of the job's assignment, and the second of its start.
      if (request.method === "DELETE" && granted !== "" && ++acknowledged === 2) startHeard = true;
      return response;
    });
    const deliver = async (delivery) => {
      if (source !== "webhook" || webhookUrl === "") return 503;
      const { status } = await fetch(webhookUrl, { method: "POST", ...delivery });
      if (status === 202 && JSON.parse(delivery.body).action === "in_progress") startHeard = true;
      return status;
    };
    const github = new SandboxGitHub({
      ...credentials.github,
      timeline,
      random: Math.random,
      url: `${site.origin}/acme`,
      deliver,
      connect: 100,
      pickup: 100,
    });
    const kubelet = await startKubelet(real.plane, { startRunner: github.startRunner, nodes: 1 });
    onTestFinished(async () => {
      const { nodes } = kubelet;
      await kubelet.stop();
      // It would look ready for a while yet, and could be given the next story's pod.
      for (const { name } of nodes) await real.plane.kubectl("delete", "node", name);
      timeline.stop();
      await site.close();
      rmSync(directory, { recursive: true });
    });

    const config = {
      github: { url: `${site.origin}/acme` },
      cluster: "kind",
      namespace,
      pools: { linux: { source } },
    };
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
    const [job] = github.queueJobs({ count: 1, labels: ["linux"], runs: JOB_LENGTH });
    await until("the server to hear of the job's start", () => startHeard);
    webhookUrl = "";
    expect(await first.stop(), first.output()).toBe(0);

    const second = await start();
    await second.printed(/The listener is watching/);
    expect(job.status).toBe("in_progress");
    timeline.endJob();
    await second.printed(/A runner finished its job/);
    const pods = () => real.plane.admin.client.list(`/api/v1/namespaces/${namespace}/pods`);
    await until("the pod to be deleted", async () => (await pods()).length === 0);
    expect(job.conclusion).toBe("success");
    expect({ registrations, sessions }).toEqual({
      registrations: 1,
      sessions: source === "scale-set" ? 1 : 0,
    });
    expect(second.output()).not.toContain("the ledger did not have");
  },
);
