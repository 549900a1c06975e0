export interface ArcPool {
  /** The organisation's URL, and a personal access token. */
  github: { url: string; token: string };
  /** The runners' namespace. ARC itself gets another. Both are created. */
  namespace: string;
  /** The scale set's name, which is its `runs-on` label. */
  name: string;
  /** Default: the default group, which ARC then does not look up. */
  runnerGroup?: string;
  /** Default: 0. */
  minRunners?: number;
  /** Default: no cap. */
  maxRunners?: number;
  /** The runners' pod template. Default: one container, named `runner`. */
  template?: object;
}

export const MANAGER_ACCOUNT = "manager";
const CREDENTIAL = "github";
const DEFAULT_TEMPLATE = {
  spec: { restartPolicy: "Never", containers: [{ name: "runner", image: "never-pulled" }] },
};

/** Where the manager's account and the listener's pod are. */
export function systemNamespace(namespace: string): string {
  return `${namespace}-system`;
}

/** The least that ARC needs. The manager may do anything; the listener gets the Role that ARC makes for it. */
export function arcManifests(pool: ArcPool): object {
  const { github, namespace, name, runnerGroup, minRunners, maxRunners, template = DEFAULT_TEMPLATE } = pool;
  const system = systemNamespace(namespace);
  const account = { name: MANAGER_ACCOUNT, namespace: system };
  const items = [
    ...[namespace, system].map((each) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name: each } })),
    { apiVersion: "v1", kind: "ServiceAccount", metadata: account },
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRoleBinding",
      metadata: { name: system },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", ...account }],
    },
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: CREDENTIAL, namespace },
      stringData: { github_token: github.token },
    },
    {
      apiVersion: "actions.github.com/v1alpha1",
      kind: "AutoscalingRunnerSet",
      metadata: { name, namespace },
      spec: {
        githubConfigUrl: github.url,
        githubConfigSecret: CREDENTIAL,
        runnerGroup,
        minRunners,
        maxRunners,
        template,
      },
    },
  ];
  return { apiVersion: "v1", kind: "List", items };
}
