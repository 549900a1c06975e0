import { appendFileSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ControlPlane } from "../../integration/support/control-plane.ts";
import type { Kubelet } from "../../integration/support/kubelet.ts";
import { type Probe, startDaemon } from "../../integration/support/tools.ts";
import { listenerProgram } from "./listener.ts";
import { type ArcPool, arcManifests, MANAGER_ACCOUNT, systemNamespace } from "./manifests.ts";
import { serviceAccountToken } from "./service-account.ts";

/** Ready binaries and definitions, by absolute path. */
export interface ArcFiles {
  manager: string;
  listener: string;
  crds: string;
}

export interface ArcOptions extends ArcPool {
  files: ArcFiles;
  plane: ControlPlane;
  /** It runs the listener's pod, so it needs a node. */
  kubelet: Kubelet;
  /** Gets the logs, and what the processes read. */
  directory: string;
  /** Such as `--runner-max-concurrent-reconciles=16`. Default: none, which is ARC at its defaults. */
  managerFlags?: readonly string[];
}

export type ArcProcess = "manager" | "listener";

export interface Arc {
  /** The Kubernetes group that the manager and the listener are in, and nobody else. */
  group: string;
  /** The API path of a resource in the runners' namespace. */
  path(resource: "pods" | "secrets" | "ephemeralrunners" | "autoscalingrunnersets", name?: string): string;
  /** Every line so far, most of them JSON. */
  log(of: ArcProcess): Promise<string[]>;
  /** Polls, and fails at once if the manager has died. */
  until<T>(what: string, probe: Probe<T>, limit?: number): Promise<T>;
  /** Deletes the AutoscalingRunnerSet, and waits until ARC has let it go. */
  deleteSet(): Promise<void>;
  /** Kills the manager. The listener ends with its pod, or with the kubelet. */
  stop(): Promise<void>;
}

/** Left at their defaults, these would listen on every interface. */
const NO_PORTS = [
  "--metrics-addr=0",
  "--listener-metrics-addr=0",
  "--health-probe-bind-address=",
  "--port=0",
];

/** Starts an unmodified ARC with one AutoscalingRunnerSet. Resolves once its listener polls for messages. */
export async function startArc(options: ArcOptions): Promise<Arc> {
  const { files, plane, kubelet, directory, namespace, name, managerFlags = [] } = options;
  const { client } = plane.admin;
  const system = systemNamespace(namespace);
  const logFile = (of: ArcProcess) => join(directory, `${of}.log`);
  const logTo = (of: ArcProcess) => (line: string) => appendFileSync(logFile(of), `${line}\n`);
  await mkdir(directory, { recursive: true });
  await Promise.all([writeFile(logFile("manager"), ""), writeFile(logFile("listener"), "")]);

  // The definitions are too large for the annotation that a client-side apply keeps.
  await plane.kubectl("apply", "--server-side", "--filename", files.crds);
  await plane.kubectl("wait", "--for=condition=Established", "--filename", files.crds);
  await plane.apply(JSON.stringify(arcManifests(options)));
  kubelet.addProgram(
    listenerProgram({
      binary: files.listener,
      plane,
      namespace: system,
      directory,
      onLine: logTo("listener"),
    }),
  );

  const manager = startDaemon(
    files.manager,
    ["--auto-scaling-runner-set-only", "--log-format=json", ...managerFlags, ...NO_PORTS],
    {
      env: {
        PATH: process.env.PATH,
        KUBECONFIG: await writeKubeconfig(plane, system, directory),
        CONTROLLER_MANAGER_POD_NAMESPACE: system,
        CONTROLLER_MANAGER_CONTAINER_IMAGE: "never-pulled",
      },
      onLine: logTo("manager"),
    },
  );
  const arc: Arc = {
    group: `system:serviceaccounts:${system}`,
    path(resource, object = "") {
      const api =
        resource === "pods" || resource === "secrets" ? "api/v1" : "apis/actions.github.com/v1alpha1";
      return `/${api}/namespaces/${namespace}/${resource}/${object}`;
    },
    log: async (of) => (await readFile(logFile(of), "utf8")).split("\n").slice(0, -1),
    until: manager.until,
    async deleteSet() {
      const path = arc.path("autoscalingrunnersets", name);
      await client.send("DELETE", path);
      await manager.until("the AutoscalingRunnerSet to go", async () => !(await client.find(path)));
    },
    stop: manager.stop,
  };
  try {
    await manager.until("the listener to poll", async () =>
      (await arc.log("listener")).some((line) => line.includes("Getting next message")),
    );
  } catch (error) {
    manager.terminate();
    throw error;
  }
  return arc;
}

async function writeKubeconfig(plane: ControlPlane, namespace: string, directory: string): Promise<string> {
  const path = join(directory, "manager.kubeconfig");
  const cluster = { server: plane.server, "certificate-authority-data": btoa(plane.ca) };
  const content = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "arc", cluster }],
    users: [{ name: "arc", user: { token: await serviceAccountToken(plane, namespace, MANAGER_ACCOUNT) } }],
    contexts: [{ name: "arc", context: { cluster: "arc", user: "arc" } }],
    "current-context": "arc",
  };
  await writeFile(path, JSON.stringify(content));
  return path;
}
