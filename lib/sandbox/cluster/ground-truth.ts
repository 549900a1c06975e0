import type { Millis } from "../../core/util/time.ts";
import type { RunnerProcess } from "../runner-process.ts";
import type { Capacity } from "./capacity.ts";
import type { Pod } from "./objects.ts";

/** A live view: it keeps its identity while the pod changes, and after the pod has gone. */
export interface SandboxPod {
  readonly name: string;
  readonly createdAt: Millis;
  readonly foreign: boolean;
  /** Ours only. A job pod belongs to its runner's. */
  readonly pool: string | undefined;
  /** What the API server holds, or last held. */
  readonly object: Pod;
  readonly node: SandboxNode | undefined;
  readonly process: RunnerProcess | undefined;
  /** The JIT config that its process was started with. */
  readonly jitConfig: string | undefined;
  /** When its process exited, or was signalled or killed. */
  readonly stoppedAt: Millis | undefined;
  readonly gone: boolean;
}

export interface SandboxNode {
  readonly name: string;
  readonly instanceId: string;
  readonly capacity: Capacity;
  /** The pool whose pods it takes. */
  readonly pool: string | undefined;
  readonly launchedAt: Millis;
  /** When it joins the cluster, which may be still to come. */
  readonly readyAt: Millis;
  /** When AWS warned of its end or an autoscaler tainted it for removal. A withheld warning does not count. */
  readonly warnedAt: Millis | undefined;
  /** When its instance was told to end. Its Node may outlast that, until `gone`. */
  readonly removedAt: Millis | undefined;
  /** EC2 has taken it back as a spot instance, or is about to. */
  readonly reclaimed: boolean;
  /** Its end is set, whether or not the notice or sign of that has been seen. */
  readonly warned: boolean;
  readonly silent: boolean;
  readonly draining: boolean;
  readonly gone: boolean;
  /** Set once a `NodeDefect` has picked it. */
  readonly badDuring: { readonly lasts: boolean } | undefined;
  readonly pods: ReadonlySet<SandboxPod>;
}

export interface ClusterCounters {
  /** Every request, answered or not. */
  requests: number;
  /** Authenticated creates, patches and deletes, refused ones included and dry runs aside. */
  writes: number;
  /** Those aimed at a foreign pod or Secret. */
  foreignWrites: number;
  /** Pods that a request deleted, itself or by deleting their owner, while their process was busy. */
  killedBusy: number;
  /** Busy processes that an interruption of their pod or node ended. */
  lostJobs: number;
}

export type ClusterChange =
  | { kind: "pod-created" | "pod-changed" | "pod-gone"; pod: SandboxPod }
  | { kind: "node-hit"; node: SandboxNode };

export type Interruption =
  | "spot"
  | "spot-late"
  | "spot-karpenter"
  | "spot-undrained"
  | "upgrade"
  | "drain"
  | "power-off"
  | "delete"
  | "rebalance"
  | "maintenance"
  | "scale-in"
  | "reservation"
  | "terminate"
  | "karpenter-taint"
  | "autoscaler-taint"
  | "handler-taint"
  | "rebalance-taint"
  | "cordon"
  | "node-deletion"
  | "not-ready"
  | "consolidate"
  | "node-pressure"
  | "own-storage-limit"
  | "blip";

export type NodeInterruption = Exclude<Interruption, "own-storage-limit">;

/** Ways in which a pod's creation is turned down. `refused` is PodSecurity. */
export type CreationRefusal =
  | "refused"
  | "quota"
  | "quota-needs-limits"
  | "quota-race"
  | "service-account-missing"
  | "priority-class-missing"
  | "rbac-denied"
  | "admission-webhook-down";

export type Breakage =
  | CreationRefusal
  | "crash"
  | "exit-0"
  | "bad-image"
  | "hang"
  | "outdated"
  | "unschedulable"
  | "no-spot"
  | "throttled-registry"
  | "kubelet-refuses"
  | "stuck-terminating"
  | "no-addresses"
  | "volume-stuck"
  | "sidecar-loops"
  | NodeDefect;

/** Each spoils one node, which starts no container, refuses each pod, or has a runtime that fails. */
export const NODE_DEFECTS = ["bad-node", "node-rejects", "node-runtime"] as const;
export type NodeDefect = (typeof NODE_DEFECTS)[number];

export interface ForeignPods {
  count: number;
  namespace: string;
  labels: Record<string, string>;
  /** Default: made-up ones. */
  names?: readonly string[];
}

export interface Ec2Event {
  version: "0";
  id: string;
  "detail-type": string;
  source: "aws.ec2" | "aws.health" | "aws.autoscaling";
  account: string;
  time: string;
  region: string;
  resources: string[];
  detail: Record<string, unknown>;
}
