import type { Suspect } from "../failures/suspects.ts";
import type { FormerTarget } from "../lifecycle/former-targets.ts";
import type { LastLines } from "../observed/last-lines.ts";
import type { Notices } from "../observed/notices.ts";
import type { Outage } from "../observed/outages.ts";
import type { Loss } from "../reruns/losses.ts";
import type { Overflow, OverflowJobs } from "../scaling/overflow.ts";
import type { KnownGroup } from "../scaling/runner-group.ts";
import type { UtilisationTarget } from "../scaling/utilisation.ts";
import type { Concerns } from "../status/concerns.ts";
import type { Interruptions, StatusCounts } from "../status/interruptions.ts";
import type { SetAside } from "../status/malformed.ts";
import type { RunnerVersion } from "../status/runner-version.ts";
import type { Millis } from "../util/time.ts";
import type { FaultCause, WaitCause } from "./causes.ts";
import type { Job } from "./job.ts";
import type { Overrides } from "./overrides.ts";
import type { Target } from "./pool.ts";
import type { Runner } from "./runner.ts";
import type { ScaleSet } from "./scale-set.ts";

export interface Fault {
  runner: string;
  cause: FaultCause;
  detail: string;
  at: Millis;
  launchedAt: Millis;
  template: string;
  wasProven: boolean;
  /** It may have been a job's doing, so it pauses nothing until GitHub's running jobs are known to exclude that. */
  doubted?: boolean;
  node?: string;
  instance?: string;
  lastLines?: LastLines;
}

/** A reason that something waits, for status, logs and alarms. */
export interface Hold {
  code: string;
  message: string;
}

/** Calls that fail, and are retried, together. A failing clean-up must not hold up launches. */
export type Circuit =
  | "pod-creation"
  | "registration"
  | "spare-registration"
  | "withdrawal"
  | "cluster"
  | "github"
  | "routine"
  | "reruns"
  | "sweep";

/** Calls to a target that the pool has left have circuits of their own. */
export type CircuitKey = Circuit | `${Circuit} ${string}`;

export interface OpenCircuit {
  cause: WaitCause;
  detail: string;
  since: Millis;
  tries: number;
  retryAt: Millis;
}

/** What the failure limit remembers between passes. */
export interface LimitState {
  /** Launch rounds since the pool began to back off. */
  rounds: number;
  lastLaunchAt?: Millis;
  pausedSince?: Millis;
  /** When the newest proven runner was launched. */
  provenLaunch?: Millis;
  /** When the newest runner that took a job was launched. */
  workedLaunch?: Millis;
}

export interface PoolState {
  lease?: { holder: string; until: Millis };
  /** A wake came while the lease was taken. */
  dirty?: boolean;
  /** The earliest time for the next pass. */
  nextPassAt?: Millis;
  /** When the last delayed wake is due. */
  wakeAt?: Millis;
  /** When a reconciler last had the pool in its configuration. */
  configuredAt: Millis;
  /** A digest of the pool's template and bounds, and when that last differed from the pass before. */
  settings?: { digest: string; changedAt?: Millis };
  /** The targets that the pool's entry in the list of pools is known to have. */
  listedTargets?: Target[];
  /** When its gauges were last published. */
  reportedAt?: Millis;
  concerns?: Concerns;
  overrides?: Overrides;
  counts?: StatusCounts;
  interruptions?: Interruptions[];
  /** The time of the `uninstall` override, once nothing of the pool is left in a cluster or at GitHub. */
  vacatedFor?: Millis;
  utilisationTarget?: UtilisationTarget;
  runnerVersion?: RunnerVersion;
  /** The nodes on which its pods, or other pools', have lately failed to start. */
  suspects?: Suspect[];
  /** The most jobs that its scale set should be assigned, while that is below its maximum. */
  jobLimit?: { most: number; until: Millis };
  /** What it last told the pool that takes its overflow. */
  overflowSent?: { overflow: OverflowJobs; at: Millis };
  limit: LimitState;
  openCircuits: Partial<Record<CircuitKey, OpenCircuit>>;
  holds: Hold[];
}

export function newState(now: Millis): PoolState {
  return { configuredAt: now, limit: { rounds: 0 }, openCircuits: {}, holds: [] };
}

/** What the audit knows about the world around a pool. */
export interface DependencyHealth {
  outages: Outage[];
  /** Every job that was running at this time has been recorded on its runner. */
  runningJobsKnownAt?: Millis;
  /** The same by scope, while the pool has runners in several. */
  runningJobsKnownIn?: { scope: string; at: Millis }[];
  /** What the last audit could list only in part, and why. */
  slowListings?: string[];
  formerTargets?: FormerTarget[];
}

export interface InstanceNotices {
  instance: string;
  notices: Notices;
  copiedAt: Millis;
}

/** One pool's partition of the ledger. */
export interface Snapshot {
  /** Where the pool is configured to be, even while it is uninstalled. */
  target?: Target;
  state: PoolState;
  health: DependencyHealth;
  runners: readonly Runner[];
  jobs: readonly Job[];
  faults: readonly Fault[];
  losses: readonly Loss[];
  scaleSets: readonly ScaleSet[];
  overflows: readonly Overflow[];
  group?: KnownGroup;
  instances: ReadonlyMap<string, InstanceNotices>;
  /** Its malformed items of the last few minutes, which the audit may have yet to rebuild. */
  setAside?: readonly SetAside[];
}

export function noticesFor(snapshot: Snapshot, runner: Runner): Notices | undefined {
  const instance = runner.node?.instance;
  return instance === undefined ? undefined : snapshot.instances.get(instance)?.notices;
}
