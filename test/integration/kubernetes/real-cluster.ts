import { fileURLToPath } from "node:url";
import { afterAll, beforeAll } from "vitest";
import { manifests } from "../../../lib/clients/kubernetes/manifests.ts";
import { parseConfig } from "../../../lib/config/load.ts";
import { type ControlPlane, startControlPlane } from "../support/control-plane.ts";
import { run, until } from "../support/tools.ts";

const CLI = fileURLToPath(new URL("../../../lib/cli/main.ts", import.meta.url));

export const BASE_CONFIG = { github: { url: "https://github.com/acme" }, cluster: "test" };

export interface RealCluster {
  plane: ControlPlane;
  /** One that no other test has, where Rollcall holds what `rollcall manifests` grants. */
  takeNamespace(): Promise<string>;
}

/** One control plane for the tests around this call, with this many namespaces to hand out. */
export function useRealCluster(count: number): RealCluster {
  const namespaces = Array.from({ length: count }, (_, index) => `runners-${index}`);
  let plane: ControlPlane;

  beforeAll(async () => {
    const pools = Object.fromEntries(namespaces.map((namespace) => [namespace, { namespace }]));
    const input = JSON.stringify({ ...BASE_CONFIG, pools });
    const manifests = await run(process.execPath, ["--import", "tsx", CLI, "manifests", "-"], { input });
    plane = await startControlPlane();
    await plane.apply(manifests);
  });
  afterAll(() => plane?.stop());

  return {
    get plane() {
      return plane;
    },
    async takeNamespace() {
      const namespace = namespaces.shift();
      if (!namespace) throw new Error(`All ${count} namespaces are taken. Ask useRealCluster for more.`);
      const account = `/api/v1/namespaces/${namespace}/serviceaccounts/default`;
      await until("the default service account", () => plane.admin.client.find(account));
      return namespace;
    },
  };
}

/** For a pool that needs more than the plain one for which a namespace was set up. */
export function applyManifests(plane: ControlPlane, namespace: string, pool: object) {
  const items = manifests(parseConfig({ ...BASE_CONFIG, namespace, pools: { linux: pool } }));
  return plane.apply(JSON.stringify({ apiVersion: "v1", kind: "List", items }));
}

export function evict(plane: ControlPlane, namespace: string, name: string) {
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } };
  return plane.admin.client.send("POST", `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction);
}

/** Admission goes by the quota's status, which a controller fills in. */
export async function setQuota(plane: ControlPlane, namespace: string, hard: Record<string, string>) {
  const metadata = { name: "limit", namespace };
  await plane.apply(JSON.stringify({ apiVersion: "v1", kind: "ResourceQuota", metadata, spec: { hard } }));
  await until("the quota's status", async () => {
    const path = `/api/v1/namespaces/${namespace}/resourcequotas/limit`;
    const { status } = await plane.admin.client.get<{ status: { hard?: Record<string, string> } }>(path);
    return Object.entries(hard).every(([name, amount]) => status.hard?.[name] === amount);
  });
}

/** Admission reads policies from caches, so a new one holds only once a dry run is refused with these words. */
export function untilRefused(plane: ControlPlane, namespace: string, spec: object, words: string) {
  const path = `/api/v1/namespaces/${namespace}/pods?dryRun=All`;
  return until(`a refusal with "${words}"`, () =>
    plane.admin.client.send("POST", path, { metadata: { name: "probe" }, spec }).then(
      () => false,
      (error) => error.message.includes(words),
    ),
  );
}

export const PRIVILEGED = {
  containers: [{ name: "runner", image: "runner:1", securityContext: { privileged: true } }],
};

export async function enforceBaseline(plane: ControlPlane, namespace: string) {
  await plane.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=baseline");
  await untilRefused(plane, namespace, PRIVILEGED, "violates PodSecurity");
}
