import { createHash } from "node:crypto";
import { isMapping } from "../../../lib/config/values.ts";
import type { Node, Pod } from "../../../lib/sandbox/cluster/objects.ts";

// The sandbox leaves out what Rollcall never reads. A real server sends it, and it all has to be parsed.

/** As many as a kubelet reports. */
const IMAGES = Array.from({ length: 50 }, (_, index) => {
  const repository = `000000000000.dkr.ecr.us-east-1.amazonaws.com/platform/build-image-${index}`;
  const digest = createHash("sha256").update(repository).digest("hex");
  return { names: [`${repository}@sha256:${digest}`, `${repository}:v1.${index}.0`], sizeBytes: 412_345_678 };
});
const RESOURCES = {
  cpu: "16",
  "ephemeral-storage": "104779756Ki",
  "hugepages-1Gi": "0",
  "hugepages-2Mi": "0",
  memory: "64777456Ki",
  pods: "234",
};
const INSTANCE_TRAITS = [
  ...["category", "cpu", "cpu-manufacturer", "cpu-sustained-clock-speed-mhz", "ebs-bandwidth", "family"],
  ...["encryption-in-transit-supported", "generation", "hypervisor", "memory", "network-bandwidth", "size"],
];
const NODE_LABELS = {
  ...Object.fromEntries(INSTANCE_TRAITS.map((trait) => [`karpenter.k8s.aws/instance-${trait}`, "value"])),
  "karpenter.k8s.aws/ec2nodeclass": "runners",
  "karpenter.sh/initialized": "true",
  "karpenter.sh/nodepool": "runners",
  "karpenter.sh/registered": "true",
  "kubernetes.io/arch": "amd64",
  "kubernetes.io/os": "linux",
  "node.kubernetes.io/instance-type": "m6i.4xlarge",
  "topology.k8s.aws/zone-id": "use1-az1",
  "topology.kubernetes.io/region": "us-east-1",
  "topology.kubernetes.io/zone": "us-east-1a",
};
const NODE_ANNOTATIONS = {
  "alpha.kubernetes.io/provided-node-ip": "10.0.100.100",
  "karpenter.k8s.aws/ec2nodeclass-hash": "12345678901234567890",
  "karpenter.sh/nodepool-hash": "12345678901234567890",
  "node.alpha.kubernetes.io/ttl": "0",
  "volumes.kubernetes.io/controller-managed-attach-detach": "true",
};

export function fullPod(pod: Pod): object {
  const { metadata, spec, status } = pod;
  const managedFields = [manager("rollcall", { metadata, spec }), manager("kubelet", { status })];
  return { ...pod, metadata: { ...metadata, managedFields } };
}

export function fullNode(node: Node): object {
  const { name, labels, annotations, creationTimestamp: at } = node.metadata;
  const pressures = ["Memory", "Disk", "PID"].map((resource) => ({
    type: `${resource}Pressure`,
    status: "False",
    lastHeartbeatTime: at,
    lastTransitionTime: at,
    reason: `KubeletHasNo${resource}Pressure`,
    message: `kubelet has no ${resource} pressure`,
  }));
  const metadata = {
    ...node.metadata,
    labels: { ...NODE_LABELS, ...labels },
    annotations: { ...NODE_ANNOTATIONS, ...annotations },
  };
  const status = {
    ...node.status,
    capacity: RESOURCES,
    allocatable: RESOURCES,
    conditions: [...pressures, ...(node.status.conditions ?? [])],
    addresses: ["InternalIP", "InternalDNS", "Hostname"].map((type) => ({ type, address: name })),
    nodeInfo: {
      ...Object.fromEntries(["machineID", "systemUUID", "bootID"].map((id) => [id, node.metadata.uid])),
      kernelVersion: "6.12.40-64.114.amzn2023.x86_64",
      osImage: "Amazon Linux 2023",
      containerRuntimeVersion: "containerd://2.1.4",
      kubeletVersion: "v1.34.3",
    },
  };
  const managedFields = [manager("karpenter", { metadata, spec: node.spec }), manager("kubelet", { status })];
  return { ...node, metadata: { ...metadata, managedFields }, status: { ...status, images: IMAGES } };
}

function manager(name: string, owned: object): object {
  const entry = { operation: "Update", apiVersion: "v1", time: "2027-01-04T09:00:00Z" };
  return { manager: name, ...entry, fieldsType: "FieldsV1", fieldsV1: fieldsOf(owned) };
}

/** The tree of a value's keys, in which the items of a list go by their name or type. */
function fieldsOf(value: unknown): object {
  if (Array.isArray(value)) {
    const keyed = value.filter(isMapping).filter(({ name, type }) => name ?? type);
    return Object.fromEntries(
      keyed.map((item) => [`k:${JSON.stringify({ name: item.name, type: item.type })}`, fieldsOf(item)]),
    );
  }
  if (!isMapping(value)) return {};
  const fields = Object.entries(value).map(([key, each]) => [`f:${key}`, fieldsOf(each)]);
  return { ".": {}, ...Object.fromEntries(fields) };
}
