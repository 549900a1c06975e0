import { NodeTransport } from "../../../lib/clients/http/transport.ts";
import { kubeconfigClusters } from "../../../lib/clients/kubernetes/kubeconfig.ts";
import type { parseConfig } from "../../../lib/config/load.ts";
import { resolveDeployment } from "../../../lib/config/resolve.ts";
import type { HttpRequest } from "../../../lib/runtime/runtime.ts";
import { MemoryStore } from "../../../lib/sandbox/aws/memory-store.ts";
import { NO_LATENCY } from "../../../lib/sandbox/calls.ts";
import { sandboxCredentials } from "../../../lib/sandbox/credentials.ts";
import { SandboxGitHub } from "../../../lib/sandbox/github/github.ts";
import { HANDLERS } from "../../../lib/sandbox/handlers.ts";
import { Host } from "../../../lib/sandbox/host.ts";
import { RealTime } from "../../../lib/sandbox/real-time.ts";
import { overNetwork } from "../../../lib/sandbox/streams.ts";
import { WatchTap } from "../kubernetes/watch-tap.ts";
import type { ControlPlane } from "./control-plane.ts";

/** The real handlers, between the simulated GitHub and the real API server. Nothing is scheduled. */
export function startHandlers(plane: ControlPlane, id: string, config: ReturnType<typeof parseConfig>) {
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
    deployment: { id, ...resolveDeployment(config) },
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
  function stop(): void {
    loop.stop();
    transport.close();
  }
  return { host, github, store, tap, requests, failures, stop };
}
