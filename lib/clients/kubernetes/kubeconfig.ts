import type { RequestOptions } from "node:https";
import { KubeConfig } from "@kubernetes/client-node";
import { MINUTE } from "../../core/util/time.ts";
import type { Clock, Clusters } from "../../runtime/runtime.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { UserError } from "../../runtime/user-error.ts";

const ACCESS_LIFE = 5 * MINUTE;

function load(file: string): { config: KubeConfig; server: string } {
  const config = new KubeConfig();
  try {
    config.loadFromFile(file);
  } catch (error) {
    // A YAML error goes on to quote the file, which holds keys.
    throw new UserError(`Cannot read the kubeconfig ${file}: ${messageOf(error).split("\n")[0]}`);
  }
  const cluster = config.getCurrentCluster();
  if (!cluster)
    throw new UserError(`${file} has no current context. Choose one with: kubectl config use-context NAME`);
  if (cluster.skipTLSVerify) {
    throw new UserError(
      `${file} sets insecure-skip-tls-verify. Give the cluster's certificate-authority instead.`,
    );
  }
  return { config, server: cluster.server.replace(/\/$/, "") };
}

/** Every cluster name stands for the file's current context, as it is now: a later switch moves no runner. */
export function kubeconfigClusters(file: string, clock: Pick<Clock, "now">): Clusters {
  const { config, server } = load(file);
  return {
    async access() {
      const options: RequestOptions = {};
      await config.applyToHTTPSOptions(options);
      const { authorization } = Object.fromEntries(new Headers(options.headers as Record<string, string>));
      return {
        server,
        tls: { ca: options.ca?.toString(), cert: options.cert?.toString(), key: options.key?.toString() },
        token: authorization?.replace(/^Bearer /, ""),
        expiresAt: clock.now() + ACCESS_LIFE,
      };
    },
  };
}
