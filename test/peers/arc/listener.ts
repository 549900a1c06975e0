import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Pod, Secret } from "../../../lib/sandbox/cluster/objects.ts";
import type { RunnerExit, RunnerProcess } from "../../../lib/sandbox/runner-process.ts";
import type { ControlPlane } from "../../integration/support/control-plane.ts";
import type { Program } from "../../integration/support/kubelet-pod.ts";
import { type Daemon, startDaemon } from "../../integration/support/tools.ts";
import { serviceAccountToken } from "./service-account.ts";

interface ListenerOptions {
  binary: string;
  plane: ControlPlane;
  /** Every pod in it is a listener. */
  namespace: string;
  directory: string;
  onLine(line: string): void;
}

const CONFIG = "config.json";
const ACCOUNT_MOUNT = "secrets/kubernetes.io/serviceaccount";
const KILLED = 137;
/** The listener reads its credentials from a fixed path, so it gets a `/var/run` of its own. */
const MOUNT_AND_RUN = 'mount --no-mtab --bind "$1" /var/run && exec "$2"';

/** Runs ARC's listener as its pod's process, with the pod's Secret and service account. */
export function listenerProgram(options: ListenerOptions): Program {
  const { binary, plane, namespace, directory, onLine } = options;
  return async (pod, onExit) => {
    if (pod.metadata.namespace !== namespace) return undefined;
    const root = join(directory, pod.metadata.uid);
    await writeVolumes(plane, namespace, pod, root);
    const { hostname, port } = new URL(plane.server);
    const env = {
      PATH: process.env.PATH,
      KUBERNETES_SERVICE_HOST: hostname,
      KUBERNETES_SERVICE_PORT: port,
      LISTENER_CONFIG_PATH: join(root, CONFIG),
    };
    const args = ["--map-root-user", "--mount", "sh", "-c", MOUNT_AND_RUN, "sh", root, binary];
    return asProcess(startDaemon("unshare", args, { env, onLine }), onExit);
  };
}

async function writeVolumes(plane: ControlPlane, namespace: string, { spec }: Pod, root: string) {
  const secretName = spec.volumes?.find(({ secret }) => secret)?.secret?.secretName;
  const secret = await plane.admin.client.get<Secret>(
    `/api/v1/namespaces/${namespace}/secrets/${secretName}`,
  );
  const token = await serviceAccountToken(plane, namespace, spec.serviceAccountName ?? "default");
  await mkdir(join(root, ACCOUNT_MOUNT), { recursive: true });
  await writeFile(join(root, CONFIG), secret.data[CONFIG] ?? "", "base64");
  await writeFile(join(root, ACCOUNT_MOUNT, "token"), token);
  await writeFile(join(root, ACCOUNT_MOUNT, "ca.crt"), plane.ca);
}

function asProcess(daemon: Daemon, onExit: (exit: RunnerExit) => void): RunnerProcess {
  let ended = false;
  void daemon.exited.then((code) => {
    ended = true;
    onExit({ code: code ?? KILLED });
  });
  return {
    get state() {
      return ended ? "ended" : "idle";
    },
    signal: daemon.terminate,
    kill() {
      daemon.terminate();
      void daemon.stop();
    },
  };
}
