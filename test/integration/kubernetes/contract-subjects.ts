import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { NodeTransport } from "../../../lib/clients/http/transport.ts";
import { KubernetesApi } from "../../../lib/clients/kubernetes/api.ts";
import { Cluster } from "../../../lib/clients/kubernetes/cluster.ts";
import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import type { HttpRequest, HttpStream, Transport } from "../../../lib/runtime/runtime.ts";
import { SandboxCluster } from "../../../lib/sandbox/cluster/cluster.ts";
import type { CreationRefusal } from "../../../lib/sandbox/cluster/ground-truth.ts";
import { randomStreams } from "../../../lib/sandbox/random.ts";
import type { RunnerOptions, RunnerProcess } from "../../../lib/sandbox/runner-process.ts";
import { Scheduler } from "../../../lib/sandbox/scheduler.ts";
import { feedOf, Inbox, type StreamedResponse } from "../../../lib/sandbox/streams.ts";
import { listen } from "../../support/loopback.ts";
import { startKubelet } from "../support/kubelet.ts";
import { type Probe, until } from "../support/tools.ts";
import { enforceBaseline, type RealCluster, setQuota, untilRefused } from "./real-cluster.ts";

/** A real server cannot be made to lose the race for a quota at will. */
export type Policy = Exclude<CreationRefusal, "quota-race">;

/** A cluster as Rollcall reaches it, and what an administrator can do to it. */
export interface Subject {
  cluster: Cluster;
  /** The same, with a token that the server does not know. */
  stranger: Cluster;
  /** A GET as Rollcall, read line by line. */
  open(path: string): Promise<HttpStream>;
  namespace: string;
  /** Pods with this selector get a node. No other does. */
  nodeSelector: Record<string, string>;
  /** The runner processes that have been started. They ignore signals, and end when a test says so. */
  started: RunnerOptions[];
  /** Lets time pass until the probe gives something truthy. */
  until<T>(what: string, probe: Probe<T>): Promise<T>;
  impose(policy: Policy): Promise<unknown>;
  whileDown(during: () => Promise<unknown>): Promise<void>;
  /** Versions from before the last change can no longer be watched from. */
  expireHistory(): Promise<void>;
}

const PLAIN = { containers: [{ name: "runner", image: "runner:1" }] };

interface Access {
  server: string;
  token: string;
  tls?: { ca: string };
}

function opener(transport: Transport, { server, token, tls }: Access): Subject["open"] {
  const headers = { authorization: `Bearer ${token}` };
  return (path) => transport.open({ method: "GET", url: server + path, headers, tls, timeout: MINUTE });
}

function connect(transport: Transport, access: Access) {
  const clock = {
    now: Date.now,
    sleep: () => Promise.reject(new Error("The client has no reason to sleep")),
  };
  const clusters = { access: async () => ({ ...access, expiresAt: Infinity }) };
  return new Cluster(new KubernetesApi({ clock, transport, clusters }, "test"));
}

function recordedRunners() {
  const started: RunnerOptions[] = [];
  function startRunner(options: RunnerOptions): RunnerProcess {
    started.push(options);
    return { state: "idle", signal() {}, kill() {} };
  }
  return { started, startRunner };
}

export async function sandboxSubject(): Promise<Subject> {
  const namespace = "runners";
  const timeline = new Scheduler({ start: Date.now() });
  const { started, startRunner } = recordedRunners();
  const sandbox = new SandboxCluster({
    timeline,
    random: randomStreams(1)(),
    namespaces: [namespace],
    startRunner,
    emit() {},
    podStart: SECOND,
    podsPerNode: 10,
  });
  sandbox.breakPods(({ spec }) => spec.nodeSelector?.owner !== namespace, "unschedulable");
  const transport = {
    async send(request: HttpRequest): Promise<StreamedResponse> {
      const response = sandbox.handle(request);
      if (!response) throw new Error("no answer");
      return response;
    },
    async open(request: HttpRequest): Promise<HttpStream> {
      const response = await transport.send(request);
      const feed = feedOf(response);
      const inbox = new Inbox(queueMicrotask, () => feed.close());
      feed.follow(inbox);
      return { status: response.status, lines: inbox.lines(), close: () => inbox.close() };
    },
  };
  const server = "https://cluster.sandbox.invalid";
  return {
    cluster: connect(transport, { server, token: sandbox.token }),
    stranger: connect(transport, { server, token: "unknown" }),
    open: opener(transport, { server, token: sandbox.token }),
    namespace,
    nodeSelector: { owner: namespace },
    started,
    async until(what, probe) {
      for (const deadline = timeline.now() + MINUTE; timeline.now() < deadline; await timeline.runFor(100)) {
        const value = await probe();
        if (value) return value;
      }
      throw new Error(`Waited a virtual minute for ${what}`);
    },
    impose: async (policy) => sandbox.breakPods(() => true, policy),
    async whileDown(during) {
      const end = sandbox.outage();
      await during().finally(end);
    },
    expireHistory: async () => sandbox.expireHistory(),
  };
}

export async function realSubject(real: RealCluster): Promise<Subject> {
  const { plane } = real;
  const namespace = await real.takeNamespace();
  const nodeSelector = { owner: namespace };
  const transport = new NodeTransport();
  const { started, startRunner } = recordedRunners();
  const kubelet = await startKubelet(plane, { startRunner, nodes: 0 });
  onTestFinished(async () => {
    await kubelet.stop();
    transport.close();
  });
  await kubelet.addNode({ labels: nodeSelector });
  const access = { server: plane.server, tls: { ca: plane.ca } };
  const cluster = connect(transport, { ...access, token: plane.rollcall.token });

  const policies: Record<Policy, () => Promise<unknown>> = {
    refused: () => enforceBaseline(plane, namespace),
    async quota() {
      await setQuota(plane, namespace, { pods: "0" });
      await untilRefused(plane, namespace, PLAIN, "exceeded quota");
    },
    async "quota-needs-limits"() {
      await setQuota(plane, namespace, { "limits.memory": "1Gi" });
      await untilRefused(plane, namespace, PLAIN, "failed quota");
    },
    // The namespace has neither to begin with.
    "service-account-missing": async () => {},
    "priority-class-missing": async () => {},
    async "rbac-denied"() {
      await plane.kubectl("delete", "rolebinding", "--namespace", namespace, "rollcall:rollcall");
      await until("the rights to lapse", () => cluster.readPod(namespace, "any").catch(() => true));
    },
    async "admission-webhook-down"() {
      const broken = await listen(createServer().on("connection", (socket) => socket.destroy()));
      const webhook = {
        name: "policy.example.com",
        clientConfig: { url: `https://${broken}/` },
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
        rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] }],
        sideEffects: "None",
        admissionReviewVersions: ["v1"],
      };
      const path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
      await plane.admin.client.send("POST", path, { metadata: { name: namespace }, webhooks: [webhook] });
      await untilRefused(plane, namespace, PLAIN, "failed calling webhook");
    },
  };
  return {
    cluster,
    stranger: connect(transport, { ...access, token: "unknown" }),
    open: opener(transport, { ...access, token: plane.rollcall.token }),
    namespace,
    nodeSelector,
    started,
    until,
    impose: (policy) => policies[policy](),
    whileDown: (during) => plane.restartApiServer(during),
    expireHistory: () => plane.restartApiServer(),
  };
}
