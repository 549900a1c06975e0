import { apiUrlOf } from "../../clients/github/http.ts";
import { NodeTransport } from "../../clients/http/transport.ts";
import { kubeconfigClusters } from "../../clients/kubernetes/kubeconfig.ts";
import { resolveDeployment } from "../../config/resolve.ts";
import type { Secrets } from "../../runtime/runtime.ts";
import { hostBackplane, type KeptSecrets } from "../backplane.ts";
import { NO_LATENCY } from "../calls.ts";
import { HANDLERS } from "../handlers.ts";
import { Host } from "../host.ts";
import { RealTime } from "../real-time.ts";
import { overNetwork } from "../streams.ts";
import type { Backend, BackendParts } from "./backend.ts";

export interface RealParts {
  deploymentId: string;
  kubeconfig: string;
  secrets: KeptSecrets;
}

/** Here there is no secret to edit, and a flag would show the password in the list of processes. */
function proxySecret(environment: NodeJS.ProcessEnv): Secrets {
  const { ROLLCALL_PROXY_USERNAME: username, ROLLCALL_PROXY_PASSWORD: password = "" } = environment;
  return { read: async () => (username ? JSON.stringify({ proxy: { username, password } }) : undefined) };
}

/** The kubeconfig's cluster and the configuration's GitHub. */
export function realBackend({ config, store }: BackendParts, real: RealParts): Backend {
  const loop = new RealTime();
  const deployment = { id: real.deploymentId, installation: real.deploymentId, ...resolveDeployment(config) };
  const transport = new NodeTransport(Date, { ...deployment, secrets: proxySecret(process.env) });
  const github = `${apiUrlOf(config.github.url)}/`;
  const host = new Host({
    loop,
    random: Math.random,
    deployment,
    handlers: HANDLERS,
    latency: NO_LATENCY,
    outside: {
      store,
      secrets: { read: async (name) => real.secrets.read(name) },
      clusters: kubeconfigClusters(real.kubeconfig, loop),
      route: (request) => ({
        service: request.url.startsWith(github) || request.url.includes("/_apis/") ? "github" : "kubernetes",
        ...overNetwork(transport, request),
      }),
    },
  });
  host.listening = config.listener;
  host.startSchedule();
  return {
    host,
    backplane: hostBackplane(host, store, real.secrets),
    async stop() {
      loop.stop();
      transport.close();
    },
  };
}
