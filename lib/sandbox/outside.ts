import { MINUTE } from "../core/util/time.ts";
import type { Item, Store } from "../runtime/store.ts";
import { NO_ANSWER } from "./calls.ts";
import type { SandboxClusters } from "./clusters.ts";
import type { Credentials } from "./credentials.ts";
import type { GitHubHosts } from "./github/hosts.ts";
import type { Outside, Route } from "./host-runtime.ts";
import type { Timeline } from "./timeline.ts";

/** As long as an EKS token is good for. */
const ACCESS_LIFE = 14 * MINUTE;

interface Simulated {
  timeline: Timeline;
  githubs: GitHubHosts;
  clusters: SandboxClusters;
  secrets: Credentials["secrets"];
  store: Store;
}

/** Sends every request to the simulated GitHub or cluster, in process. None reaches a network. */
export function simulatedOutside({ timeline, githubs, clusters, secrets, store }: Simulated): Outside {
  return {
    store,
    secrets: { read: async (name) => secrets[name] },
    clusters: {
      async access(key) {
        const cluster = clusters.named(key);
        if (clusters.isGone(cluster)) {
          throw Object.assign(new Error(`No cluster found for name: ${key}.`), {
            name: "ResourceNotFoundException",
          });
        }
        return {
          server: clusters.serverOf(key),
          token: cluster.token,
          authenticationMode: cluster.access.authenticationMode,
          expiresAt: timeline.now() + ACCESS_LIFE,
        };
      },
    },
    route(request) {
      const cluster = clusters.serving(request.url);
      if (cluster) {
        const send: Route["send"] = () => {
          if (clusters.isGone(cluster)) throw new Error(`getaddrinfo ENOTFOUND ${new URL(request.url).host}`);
          return cluster.handle(request) ?? NO_ANSWER;
        };
        return { service: "kubernetes", send };
      }
      const github = githubs.serving(request.url);
      if (github) {
        return { service: "github", send: () => github.handle(request), latency: github.latency() };
      }
      throw new Error(`The sandbox has nothing at ${request.url}`);
    },
  };
}

/** Reports each put that went ahead, and keeps `copy` equal to `store` if they are two. */
export function watchedStore(store: Store, copy: Store, onPut: (item: Item) => void): Store {
  return {
    get: (key) => store.get(key),
    query: (pk, prefix) => store.query(pk, prefix),
    async put(item, when) {
      if (!(await store.put(item, when))) return false;
      if (copy !== store) await copy.put(item, "any");
      onPut(item);
      return true;
    },
    async delete(key, when) {
      if (!(await store.delete(key, when))) return false;
      if (copy !== store) await copy.delete(key, "any");
      return true;
    },
  };
}
