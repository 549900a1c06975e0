import type { V1NodeSpec, V1NodeStatus, V1ObjectMeta, V1PodSpec, V1PodStatus } from "@kubernetes/client-node";
import { iso, type Millis } from "../../core/util/time.ts";

/** A client model as it travels in JSON. */
export type Wire<T> = T extends Date ? string | null : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

export type Metadata = Wire<V1ObjectMeta> & { name: string; uid: string };
export type PodSpec = Wire<V1PodSpec>;
export type PodStatus = Wire<V1PodStatus>;

interface Typed<K extends string> {
  kind: K;
  apiVersion: "v1";
  metadata: Metadata;
}

export interface Pod extends Typed<"Pod"> {
  spec: PodSpec;
  status: PodStatus;
}

export interface Secret extends Typed<"Secret"> {
  /** Values are in base64. */
  data: Record<string, string>;
  type: string;
  immutable?: boolean;
}

export interface ConfigMap extends Typed<"ConfigMap"> {
  data?: Record<string, string>;
}

export interface Node extends Typed<"Node"> {
  spec: Wire<V1NodeSpec>;
  status: Wire<V1NodeStatus>;
}

export interface Kinds {
  Pod: Pod;
  Secret: Secret;
  ConfigMap: ConfigMap;
  Node: Node;
}

export type Kind = keyof Kinds;
export type ApiObject = Kinds[Kind];

export const RUNNER_CONTAINER = "runner";
export const JIT_CONFIG_VARIABLE = "ACTIONS_RUNNER_INPUT_JITCONFIG";
export const HOSTNAME_LABEL = "kubernetes.io/hostname";

/** Kubernetes and EventBridge both cut time to the second. */
export function timestamp(time: Millis): string {
  return `${iso(time).slice(0, 19)}Z`;
}

export function isFinished(pod: Pod): boolean {
  return pod.status.phase === "Succeeded" || pod.status.phase === "Failed";
}
