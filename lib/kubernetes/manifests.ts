import type { Config } from "../config/schema.ts";

const RBAC = "rbac.authorization.k8s.io";

const NAMESPACE_RULES = [
  { apiGroups: [""], resources: ["pods"], verbs: ["create", "get", "list", "watch", "delete", "patch"] },
  // A Secret is collected with the pod that owns it, so Rollcall never reads or deletes one.
  { apiGroups: [""], resources: ["secrets"], verbs: ["create"] },
  { apiGroups: [""], resources: ["configmaps"], verbs: ["create", "get", "delete"] },
];

const CLUSTER_RULES = [{ apiGroups: [""], resources: ["nodes"], verbs: ["get", "list", "watch"] }];

/** The group that a deployment's EKS access entries put its functions in. */
export function kubernetesGroup(name: string): string {
  return `rollcall:${name}`;
}

/** The namespaces and rights that a deployment needs, in the order in which to apply them. */
export function manifests(config: Config): object[] {
  const group = kubernetesGroup(config.name);
  const namespaces = new Set(Object.values(config.pools).map((pool) => pool.namespace));
  return [
    ...[...namespaces].flatMap((namespace) => [
      { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
      ...grant(group, "Role", NAMESPACE_RULES, { namespace }),
    ]),
    ...grant(group, "ClusterRole", CLUSTER_RULES, {}),
  ];
}

/** Named after the group, so that two deployments can share a namespace. */
function grant(group: string, kind: "Role" | "ClusterRole", rules: object[], place: object): object[] {
  const apiVersion = `${RBAC}/v1`;
  const metadata = { name: group, ...place };
  return [
    { apiVersion, kind, metadata, rules },
    {
      apiVersion,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: RBAC, kind, name: group },
      subjects: [{ apiGroup: RBAC, kind: "Group", name: group }],
    },
  ];
}
