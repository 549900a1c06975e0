import type { Millis } from "../../../core/util/time.ts";
import type { HttpResponse } from "../../../runtime/runtime.ts";
import type { RunnerGroup } from "../directory.ts";
import type { Job } from "../run.ts";
import type { RegistrationTruth, RunnerChange } from "../types.ts";
import type { World } from "../world.ts";
import { MessageQueue, type Statistics } from "./queue.ts";
import type { Session } from "./session.ts";
import type { ServiceCall, ServiceRoute } from "./wire.ts";

export interface SetSettings {
  name: string;
  labels: readonly string[];
  group: RunnerGroup;
  disableUpdate: boolean;
}

/** A runner scale set, with the jobs and runners that it has now. */
export class ScaleSet {
  readonly createdAt: Millis;
  readonly queue: MessageQueue;
  session?: Session;
  /** What the last poll of any session sent. */
  lastCapacity = Infinity;
  /** Stops the countdown to its deletion for being unconnected. */
  reprieve?: () => void;
  /** By request id. Anyone else may still take these. */
  readonly available = new Map<number, Job>();
  /** Won, and waiting for room within the capacity. */
  readonly acquired = new Set<Job>();
  /** Waiting and running. */
  readonly assigned = new Set<Job>();
  readonly running = new Set<Job>();
  /** Jobs whose start or end the set has yet to be told of. Its statistics do not give that away. */
  readonly untold = { starts: new Set<Job>(), ends: new Set<Job>() };
  readonly runners = new Set<RegistrationTruth>();
  private readonly busy = new Set<RegistrationTruth>();
  private readonly idle = new Set<RegistrationTruth>();

  constructor(
    world: World,
    readonly id: number,
    public settings: SetSettings,
    readonly foreign: boolean,
  ) {
    this.createdAt = world.timeline.now();
    this.queue = new MessageQueue(world, () => this.statistics);
  }

  get statistics(): Statistics {
    const { starts, ends } = this.untold;
    const seemWaiting = [...starts].filter((job) => this.running.has(job)).length;
    const seemRunning = [...ends].filter((job) => job.startedAt !== undefined && !starts.has(job)).length;
    const seemIdle = Math.min(seemWaiting, this.busy.size);
    return {
      totalAvailableJobs: this.available.size,
      totalAcquiredJobs: this.acquired.size,
      totalAssignedJobs: this.assigned.size + ends.size,
      totalRunningJobs: this.running.size - seemWaiting + seemRunning,
      totalRegisteredRunners: this.runners.size,
      totalBusyRunners: this.busy.size - seemIdle,
      totalIdleRunners: this.idle.size + seemIdle,
    };
  }

  track({ kind, runner }: RunnerChange): void {
    if (kind === "registered") this.runners.add(runner);
    if (kind === "removed") this.runners.delete(runner);
    this.busy.delete(runner);
    this.idle.delete(runner);
    if (!this.runners.has(runner)) return;
    if (runner.busy) this.busy.add(runner);
    else if (runner.online) this.idle.add(runner);
  }
}

export type SetAnswer = (set: ScaleSet, call: ServiceCall) => HttpResponse;

/** Makes an answer of one that needs the set whose id is in the path. */
export type OfSet = (answer: SetAnswer) => ServiceRoute["answer"];
