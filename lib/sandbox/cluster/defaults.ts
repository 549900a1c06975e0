import type { Metadata, Pod, PodSpec, Secret } from "./objects.ts";

type Container = PodSpec["containers"][number];
type Toleration = NonNullable<PodSpec["tolerations"]>[number];

export const UNREACHABLE_TAINT = "node.kubernetes.io/unreachable";
export const NOT_READY_TAINT = "node.kubernetes.io/not-ready";
const DEFAULT_TOLERATION_SECONDS = 300;
const DEFAULT_GRACE_SECONDS = 30;

/** A pod as the server first stores it. */
export function newPod(metadata: Metadata, given: PodSpec): Pod {
  const serviceAccountName = given.serviceAccountName ?? "default";
  const tolerations = [NOT_READY_TAINT, UNREACHABLE_TAINT]
    .filter((key) => !noExecuteToleration(given, key))
    .map((key) => ({
      key,
      operator: "Exists",
      effect: "NoExecute",
      tolerationSeconds: DEFAULT_TOLERATION_SECONDS,
    }));
  const spec: PodSpec = {
    restartPolicy: "Always",
    terminationGracePeriodSeconds: DEFAULT_GRACE_SECONDS,
    dnsPolicy: "ClusterFirst",
    serviceAccountName,
    serviceAccount: serviceAccountName,
    securityContext: {},
    schedulerName: "default-scheduler",
    priority: 0,
    enableServiceLinks: true,
    preemptionPolicy: "PreemptLowerPriority",
    ...given,
    containers: given.containers.map(withDefaults),
    initContainers: given.initContainers?.map(withDefaults),
    tolerations: [...(given.tolerations ?? []), ...tolerations],
  };
  const status = { phase: "Pending", qosClass: qosClass(spec.containers) };
  return { kind: "Pod", apiVersion: "v1", metadata: { ...metadata, generation: 1 }, spec, status };
}

export function newSecret(
  metadata: Metadata,
  given: Partial<Pick<Secret, "data" | "immutable">> & { type: string; stringData?: Record<string, string> },
): Secret {
  const data = { ...given.data };
  for (const [key, text] of Object.entries(given.stringData ?? {})) {
    data[key] = Buffer.from(text).toString("base64");
  }
  return { kind: "Secret", apiVersion: "v1", metadata, immutable: given.immutable, data, type: given.type };
}

export function noExecuteToleration(spec: PodSpec, taintKey: string): Toleration | undefined {
  return spec.tolerations?.find(
    ({ key, effect }) => (!key || key === taintKey) && (!effect || effect === "NoExecute"),
  );
}

function withDefaults(container: Container): Container {
  const { image = "", resources = {} } = container;
  const pinned = /:[^/]+$/.test(image) && !image.endsWith(":latest");
  return {
    terminationMessagePath: "/dev/termination-log",
    terminationMessagePolicy: "File",
    imagePullPolicy: pinned ? "IfNotPresent" : "Always",
    ...container,
    resources: resources.limits
      ? { ...resources, requests: { ...resources.limits, ...resources.requests } }
      : resources,
  };
}

function qosClass(containers: Container[]): string {
  const amounts = containers.flatMap(({ resources }) =>
    ["cpu", "memory"].map((name) => ({
      request: resources?.requests?.[name],
      limit: resources?.limits?.[name],
    })),
  );
  if (amounts.every(({ request }) => !request)) return "BestEffort";
  return amounts.every(({ request, limit }) => limit && request === limit) ? "Guaranteed" : "Burstable";
}
