import { DAY, MINUTE, type Millis, SECOND } from "../../core/util/time.ts";
import type { RunnerGroup, RunnerScope } from "./directory.ts";
import type { Dispatcher, Offer, Reach } from "./dispatcher.ts";
import type { Ending } from "./endings.ts";
import type { Jobs } from "./jobs.ts";
import type { Job } from "./run.ts";
import type { RegistrationTruth, RunnerChange } from "./types.ts";
import type { World } from "./world.ts";

/** The process that holds a registration, as GitHub reaches it. */
export interface Holder {
  work(job: Job): void;
  /** Its job has been cancelled. */
  abandon(ending: Ending): void;
  /** With `forgotten` the process never learns of it. */
  lose(how: "removed" | "forgotten"): void;
}

export interface Registration extends RegistrationTruth, Offer {
  group: RunnerGroup;
  online: boolean;
  busy: boolean;
  everOnline: boolean;
  version?: string;
  /** Its JIT configuration has been used. */
  spent: boolean;
  deaf: boolean;
  holder?: Holder;
  /** Stops the countdown to its removal for being unconnected or idle. */
  reprieve?: () => void;
}

const UNCONNECTED_LIFE = DAY;
const IDLE_LIFE_WHEN_DROPPING = 3 * MINUTE;
const JOB_LEASE = 10 * MINUTE;
const DEAD_AND_BUSY_AT_MOST = 15 * MINUTE;

/** The runners that GitHub knows of, and what it believes about them. */
export class Registry {
  private readonly byId = new Map<number, Registration>();
  private readonly byName = new Map<string, Registration>();
  private readonly listeners = new Set<(change: RunnerChange) => void>();
  private created = 0;

  constructor(
    private readonly world: World,
    private readonly dispatcher: Dispatcher,
    private readonly jobs: Jobs,
  ) {
    world.conditions.watch("drop-idle-runners", () => {
      for (const runner of this.byId.values()) {
        if (runner.online && runner.holder && !runner.busy) this.countDownIdle(runner);
      }
    });
  }

  /** All of them, or only the one with that name. */
  list(name: string | null = null): Registration[] {
    return name === null ? [...this.byId.values()] : [this.named(name) ?? []].flat();
  }

  listIn(scope: RunnerScope, name: string | null): Registration[] {
    return this.list(name).filter(({ group }) => group.scope === scope);
  }

  withIdIn(scope: RunnerScope, id: number): Registration | undefined {
    const runner = this.withId(id);
    return runner?.group.scope === scope ? runner : undefined;
  }

  withId(id: number): Registration | undefined {
    return this.byId.get(id);
  }

  named(name: string): Registration | undefined {
    return this.byName.get(name);
  }

  require(name: string): Registration {
    const runner = this.named(name);
    if (!runner) throw new Error(`No runner named ${name} is registered`);
    return runner;
  }

  onChange(listener: (change: RunnerChange) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** What GitHub says, which `hide-busy` makes untrue. */
  readsBusy(runner: Registration): boolean {
    return runner.busy && !this.world.conditions.strike("hide-busy");
  }

  register(name: string, reach: Reach): Registration {
    const runner = this.create(name, reach, false);
    this.removeAfter(runner, UNCONNECTED_LIFE);
    this.emit("registered", runner);
    return runner;
  }

  addForeign(reach: Reach, busy: boolean, name = `foreign-${this.created + 1}`): void {
    const runner = this.create(name, reach, true);
    runner.online = true;
    runner.everOnline = true;
    runner.busy = busy;
    this.emit("registered", runner);
  }

  connect(runner: Registration): void {
    runner.online = true;
    runner.everOnline = true;
    runner.version = this.world.versions.current;
    this.countDownIdle(runner);
    if (!runner.deaf) this.dispatcher.addOffer(runner);
    this.emit("online", runner);
  }

  deafen(runner: Registration): void {
    runner.deaf = true;
    this.dispatcher.withdrawOffer(runner);
  }

  /** The process closed its session, which leaves it registered. */
  disconnect(runner: Registration): void {
    this.release(runner);
    this.goOffline(runner);
  }

  /** The process is gone, and GitHub finds out only as its leases lapse. */
  vanish(runner: Registration, job: Job | undefined): void {
    const { timeline } = this.world;
    this.release(runner);
    timeline.after(this.world.between(30 * SECOND, MINUTE), () => this.goOffline(runner));
    if (!job) return;
    timeline.after(JOB_LEASE, () => {
      this.jobs.complete(job, { kind: "vanished" });
      this.emit("job-ended", runner);
    });
    timeline.after(this.world.between(JOB_LEASE + SECOND, DEAD_AND_BUSY_AT_MOST), () => this.remove(runner));
  }

  finishJob(runner: Registration, job: Job, ending: Ending): void {
    this.jobs.complete(job, ending);
    runner.busy = false;
    this.emit("job-ended", runner);
    this.erase(runner);
  }

  remove(runner: Registration): void {
    runner.holder?.lose("removed");
    this.erase(runner);
  }

  forget(runner: Registration): void {
    runner.holder?.lose("forgotten");
    this.erase(runner);
  }

  private create(name: string, reach: Reach, foreign: boolean): Registration {
    const runner: Registration = {
      id: this.world.firstId + this.created++,
      name,
      ...reach,
      scope: reach.group.scope.address.url,
      foreign,
      online: false,
      busy: false,
      everOnline: false,
      spent: foreign,
      deaf: false,
      get held() {
        return foreign || runner.holder !== undefined;
      },
      take: (job) => this.startJob(runner, job),
    };
    this.byId.set(runner.id, runner);
    this.byName.set(name, runner);
    return runner;
  }

  private startJob(runner: Registration, job: Job): void {
    runner.reprieve?.();
    runner.busy = true;
    this.jobs.start(job, runner, (ending) => runner.holder?.abandon(ending));
    runner.holder?.work(job);
    this.emit("job-started", runner);
  }

  private release(runner: Registration): void {
    runner.holder = undefined;
    this.dispatcher.withdrawOffer(runner);
    if (this.byId.has(runner.id)) this.removeAfter(runner, UNCONNECTED_LIFE);
  }

  private goOffline(runner: Registration): void {
    if (!runner.online) return;
    runner.online = false;
    this.emit("offline", runner);
  }

  private erase(runner: Registration): void {
    if (!this.byId.delete(runner.id)) return;
    this.byName.delete(runner.name);
    this.dispatcher.withdrawOffer(runner);
    runner.reprieve?.();
    runner.online = false;
    this.emit("removed", runner);
  }

  private countDownIdle(runner: Registration): void {
    if (this.world.conditions.has("drop-idle-runners")) this.removeAfter(runner, IDLE_LIFE_WHEN_DROPPING);
    else runner.reprieve?.();
  }

  private removeAfter(runner: Registration, delay: Millis): void {
    runner.reprieve?.();
    // By id: a timeline may keep a cancelled step until its time, and the step would keep the runner.
    const { id } = runner;
    runner.reprieve = this.world.timeline.after(delay, () => {
      const overdue = this.withId(id);
      if (!overdue) return;
      if (overdue.online) this.world.conditions.strike("drop-idle-runners");
      this.remove(overdue);
    });
  }

  private emit(kind: RunnerChange["kind"], runner: Registration): void {
    for (const listener of this.listeners) listener({ kind, runner });
  }
}
