import type { Millis } from "../util/time.ts";
import type { Cause } from "./causes.ts";

export type CapacityType = "spot" | "on-demand";

/** A node's values of those labels, each empty if it has none. */
export type Offering = readonly string[];

export interface NodeFacts {
  instance?: string;
  /** Absent when its labels do not say. */
  capacity?: CapacityType;
  offering?: Offering;
  /** The keys of the taints that keep new pods off it. */
  taints?: string[];
  silentSince?: Millis;
  /** It is being taken away, or its kubelet says that it is not ready. */
  leavingSince?: Millis;
  /** It is silent or not ready, and nothing says that it is being taken away. */
  notReady?: boolean;
  /** Most of the cluster's nodes were not ready with it, which is the control plane's trouble and not its own. */
  widespread?: boolean;
  /** It may be drained soon. */
  hintedSince?: Millis;
  cordoned?: boolean;
  goneAt?: Millis;
  seenAt: Millis;
}

/** What AWS has said of one instance: the time at which each kind of notice was issued. */
export type Notices = Partial<Record<NoticeKind, Millis>>;

/** The time of `maintenance` is when it becomes a warning, which can be days after it was announced. */
export type NoticeKind = WarningKind | "hint" | "stopped";

export type WarningKind = "spot-warning" | "reservation-warning" | "scale-in" | "maintenance";

export interface InstanceNotices {
  instance: string;
  notices: Notices;
  copiedAt: Millis;
}

/** A node on which one pool's pod could not start. */
export interface Suspect {
  cluster: string;
  node: string;
  pool: string;
  cause: Cause;
  detail?: string;
  at: Millis;
  /** The node as it was last read, and when that was tried. */
  facts?: NodeFacts;
  checkedAt?: Millis;
}

/** What a cluster's pools tell each other. */
export interface SharedSuspects {
  suspects: Suspect[];
}

export interface AvoidedNode {
  name: string;
  /** Absent if the node has never been read, or is to be avoided only by name. */
  offering?: Offering;
  taints?: readonly string[];
  /** To be excluded by name even beside Karpenter, which then launches no node for the pod. */
  byName?: boolean;
}

/** Where a new pod must not go. */
export type Avoidance = readonly AvoidedNode[];
