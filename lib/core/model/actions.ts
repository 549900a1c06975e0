import type { Shield } from "../lifecycle/shield.ts";
import type { System } from "../observed/outages.ts";
import type { Avoidance } from "../scaling/avoidance.ts";
import type { Millis } from "../util/time.ts";
import type { AnyJobRef, Job, JobRef } from "./job.ts";
import type { Target } from "./pool.ts";
import type { Runner } from "./runner.ts";
import type { Circuit, Fault, Hold } from "./snapshot.ts";

export interface Placement {
  avoid: Avoidance;
  /** It may get a queued job, so autoscalers and drains must leave it be. */
  shielded: boolean;
  /** No queued job waits for it, so its registration yields to those that one does. */
  spare?: boolean;
}

export type Deletion = "if-unchanged" | "gracefully" | "at-once";

export type Action =
  | ({ kind: "launch"; at: Millis; ignoresHintsUntil?: Millis; fallback?: boolean } & Placement)
  | ({ kind: "create-pod"; runner: string } & Placement)
  | { kind: "shield"; runner: string; shield: Shield }
  | { kind: "register"; runner: string; spare?: boolean }
  | { kind: "read-pod"; runner: string; withEvents?: boolean }
  | { kind: "read-job-pods" | "delete-job-pods"; runner: string }
  | { kind: "read-registration"; runner: string }
  | { kind: "check-version"; runner: string; version: string }
  /** Goes ahead only if the row is still the one that was planned on. */
  | { kind: "amend-runner"; runner: string; changes: Partial<Runner> }
  | { kind: "deregister"; runner: string }
  /** Retires and deregisters in one step, ahead of other calls, before GitHub can give it a job. */
  | { kind: "withdraw"; runner: string }
  | { kind: "delete-pod"; runner: string; how: Deletion }
  | { kind: "forget-runner"; runner: string }
  | { kind: "record-fault"; fault: Fault }
  | { kind: "forget-fault"; runner: string }
  /** A recheck has no reason but the age of what is known, and yields to all other calls. */
  | { kind: "check-job" | "recheck-job"; job: AnyJobRef; runner?: string }
  | { kind: "amend-job"; job: number; changes: Partial<Job> }
  | { kind: "forget-job" | "watch-repository"; job: number }
  | { kind: "offer-jobs"; jobs: number[] }
  | { kind: "note-loss"; runner: string }
  | { kind: "review-run"; job: JobRef }
  | { kind: "forget-loss"; job: number }
  | { kind: "forget-notices"; instance: string }
  | { kind: "drop-scale-set"; scope: string }
  /** `lost` are the systems that have been given up there. */
  | { kind: "forget-target"; target: Target; lost: System[] }
  | { kind: "close-pool" };

const CIRCUITS: Partial<Record<Action["kind"], Circuit>> = {
  launch: "pod-creation",
  "create-pod": "pod-creation",
  register: "registration",
  "read-pod": "cluster",
  shield: "cluster",
  "read-job-pods": "cluster",
  "delete-job-pods": "sweep",
  "review-run": "reruns",
  "delete-pod": "cluster",
  "close-pool": "cluster",
  "forget-target": "cluster",
  "read-registration": "github",
  deregister: "github",
  withdraw: "withdrawal",
  "drop-scale-set": "routine",
  "check-job": "github",
  "recheck-job": "routine",
  "check-version": "routine",
};

export function circuitOf(action: Action): Circuit | undefined {
  return action.kind === "register" && action.spare ? "spare-registration" : CIRCUITS[action.kind];
}

/** What one plan has decided so far. */
export class Agenda {
  readonly actions: Action[] = [];
  readonly holds: Hold[] = [];
  deadline: Millis | undefined;

  constructor(readonly now: Millis) {}

  add(action: Action): void {
    this.actions.push(action);
  }

  hold(code: string, message: string): void {
    this.holds.push({ code, message });
  }

  /** Whether the time has come. If not, the pool is woken when it does. */
  due(at: Millis): boolean {
    if (at <= this.now) return true;
    this.deadline = Math.min(at, this.deadline ?? at);
    return false;
  }
}
