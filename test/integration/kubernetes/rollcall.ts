import { expect, onTestFinished } from "vitest";
import { parseConfig } from "../../../lib/config/load.ts";
import { resolveDeployment } from "../../../lib/config/resolve.ts";
import { kubeconfigClusters } from "../../../lib/kubernetes/kubeconfig.ts";
import { MemoryStore } from "../../../lib/ledger/memory-store.ts";
import { Partition } from "../../../lib/ledger/partition.ts";
import { poolPartition } from "../../../lib/ledger/slots.ts";
import { outcomes } from "../../../lib/ledger/summary.ts";
import type { HttpRequest } from "../../../lib/runtime.ts";
import { NO_LATENCY } from "../../../lib/sandbox/calls.ts";
import type { Pod } from "../../../lib/sandbox/cluster/objects.ts";
import { sandboxCredentials } from "../../../lib/sandbox/credentials.ts";
import { SandboxGitHub } from "../../../lib/sandbox/github/github.ts";
import { HANDLERS } from "../../../lib/sandbox/handlers.ts";
import { Host } from "../../../lib/sandbox/host.ts";
import { RealTime } from "../../../lib/sandbox/real-time.ts";
import { overNetwork } from "../../../lib/sandbox/streams.ts";
import { NodeTransport } from "../../../lib/transport.ts";
import { type NodeOptions, startKubelet } from "../support/kubelet.ts";
import { type Probe, until } from "../support/tools.ts";
import { BASE_CONFIG, type RealCluster } from "./real-cluster.ts";
import { WatchTap } from "./watch-tap.ts";

const POOL = "linux";
/** Stands for the minute between audits. */
const AUDIT_INTERVAL = 500;

interface Options {
  minRunners?: number;
  maxRunners?: number;
  spec?: object;
  /** More keys for the pool, and for the top level. */
  pool?: object;
  top?: object;
  node?: NodeOptions;
}

export type Rollcall = Awaited<ReturnType<typeof startRollcall>>;

/**
 * The real handlers with one pool, between the simulated GitHub and the real API server, until the test ends.
 * The pool has a namespace and one node of its own. Nothing happens before a job or an audit.
 */
export async function startRollcall(
  real: RealCluster,
  { spec, node: first, pool, top, ...size }: Options = {},
) {
  const { plane } = real;
  const admin = plane.admin.client;
  const namespace = await real.takeNamespace();
  const nodeSelector = { owner: namespace };
  const template = { spec: { nodeSelector, ...spec } };
  const config = parseConfig({
    ...BASE_CONFIG,
    ...top,
    namespace,
    pools: { [POOL]: { ...size, ...pool, template } },
  });

  const loop = new RealTime();
  const store = new MemoryStore();
  const transport = new NodeTransport();
  const tap = new WatchTap(transport);
  const credentials = sandboxCredentials();
  const requests: HttpRequest[] = [];
  const github = new SandboxGitHub({
    ...credentials.github,
    timeline: loop,
    random: Math.random,
    url: config.github.url,
    deliver: async (delivery) => (await host.postWebhook(delivery)).status,
    connect: 100,
    pickup: 100,
  });
  const host = new Host({
    loop,
    random: Math.random,
    deployment: { id: namespace, ...resolveDeployment(config) },
    handlers: HANDLERS,
    latency: NO_LATENCY,
    outside: {
      store,
      secrets: { read: async (name) => credentials.secrets[name] },
      clusters: kubeconfigClusters(plane.rollcall.kubeconfig, loop),
      route(request) {
        if (!request.url.startsWith(`${plane.server}/`)) {
          return { service: "github", send: () => github.handle(request) };
        }
        requests.push(request);
        return { service: "kubernetes", ...overNetwork(tap, request) };
      },
    },
  });
  const failures: unknown[] = [];
  host.on("failure", (failure) => failures.push(failure));
  const kubelet = await startKubelet(plane, { startRunner: github.startRunner, nodes: 0 });
  onTestFinished(async () => {
    await kubelet.stop();
    loop.stop();
    transport.close();
    expect(failures).toEqual([]);
  });

  const addNode = (options: NodeOptions = {}) =>
    kubelet.addNode({ ...options, labels: { ...nodeSelector, ...options.labels } });
  const partition = () => new Partition(store.items().filter(({ pk }) => pk === poolPartition(POOL)));
  const endings = () => outcomes(store.items(), POOL);
  const path = (resource: string, name = "") => `/api/v1/namespaces/${namespace}/${resource}/${name}`;

  let auditedAt = 0;
  function auditUntil<T>(what: string, probe: Probe<T>): Promise<T> {
    return until(what, async () => {
      if (Date.now() - auditedAt >= AUDIT_INTERVAL) {
        await host.audit();
        auditedAt = Date.now();
      }
      return probe();
    }).catch((error) => {
      throw new Error(`${error.message}. The ledger holds ${JSON.stringify(store.items())}`);
    });
  }

  return {
    namespace,
    nodeSelector,
    node: await addNode(first),
    addNode,
    host,
    github,
    kubelet,
    tap,
    /** All that it has sent to the API server. */
    requests,
    partition,
    endings,
    path,
    auditUntil,
    pods: () => admin.list<Pod>(path("pods")),
    pod: (name: string) => admin.find<Pod>(path("pods", name)),
    queueJobs: (count: number, runs: number) => github.queueJobs({ count, runs, labels: [POOL] }),
    hold: (code: string) =>
      auditUntil(`the hold ${code}`, () => partition().state?.holds.find((hold) => hold.code === code)),
    ending: (name: string) => auditUntil(`${name} to end`, () => endings().get(name)),
    /** The name of a runner that the ledger knows to be idle, and on which node. */
    idleRunner: (except?: string) =>
      auditUntil("an idle runner", () => {
        const live = [...partition().runners.values()].filter(
          ({ name, ending }) => !ending && name !== except,
        );
        return live.find(({ registration, node }) => registration?.state === "online" && node)?.name;
      }),
  };
}
