import { makesJobPods, type PodCa, type PodOptions } from "../../core/model/pod-options.ts";
import type { Addition, Mount, Named } from "./additions.ts";

/** As in ARC, since templates mount it by name. */
const CA_VOLUME = "github-server-tls-cert";
const CA_DIRECTORY = { linux: "/usr/local/share/ca-certificates", windows: "C:\\rollcall\\ca" };
const CREDENTIALS = { username: "ROLLCALL_PROXY_USERNAME", password: "ROLLCALL_PROXY_PASSWORD" };

/** A job reaches its service containers here. */
const LOOPBACK = ["localhost", "127.0.0.1"];
/** The kubelet fills in the address, which is what the hooks connect to. */
const API_SERVER = ["$(KUBERNETES_SERVICE_HOST)", "kubernetes.default.svc"];

/** The kubelet puts the credentials into the URLs, so they are in no pod's spec. */
export function proxyVariables(options: PodOptions): Named[] {
  if (!options.proxy) return [];
  const { http, https, noProxy, credentialsSecret } = options.proxy;
  const credentials = Object.entries(CREDENTIALS).map(([key, name]) => ({
    name,
    valueFrom: { secretKeyRef: { name: credentialsSecret, key } },
  }));
  const user = credentialsSecret ? `$(${CREDENTIALS.username}):$(${CREDENTIALS.password})@` : "";
  const direct = new Set([...noProxy, ...LOOPBACK, ...(makesJobPods(options) ? API_SERVER : [])]);
  return [
    ...(credentialsSecret ? credentials : []),
    ...Object.entries({ http_proxy: http, https_proxy: https }).flatMap(([name, url]) =>
      url ? [{ name, value: url.replace("://", () => `://${user}`) }] : [],
    ),
    { name: "no_proxy", value: [...direct].join(",") },
  ];
}

/** The one file, so that what else is in its directory stays in sight. */
export function caFileMount({ key }: PodCa, mountPath: string): Mount {
  return { name: CA_VOLUME, mountPath, subPath: key, readOnly: true };
}

export function caAddition(ca: PodCa): Addition {
  const { configMap, key, windows } = ca;
  const directory = (ca.mountPath ?? CA_DIRECTORY[windows ? "windows" : "linux"]).replace(/[\\/]$/, "");
  const file = [directory, key].join(windows ? "\\" : "/");
  const forNode = { name: "NODE_EXTRA_CA_CERTS", value: file };
  const volumes = [{ name: CA_VOLUME, configMap: { name: configMap, items: [{ key, path: key }] } }];
  return windows
    ? { volumes, env: [forNode], mounts: [{ name: CA_VOLUME, mountPath: directory, readOnly: true }] }
    : {
        volumes,
        env: [forNode, { name: "RUNNER_UPDATE_CA_CERTS", value: "1" }],
        mounts: [caFileMount(ca, file)],
      };
}
