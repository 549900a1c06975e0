import { MINUTE } from "../../../core/util/time.ts";
import { type Dispatcher, matches } from "../dispatcher.ts";
import type { Jobs } from "../jobs.ts";
import type { Job } from "../run.ts";
import type { World } from "../world.ts";
import { Items, type Ticket } from "./items.ts";
import type { ScaleSet } from "./scale-set.ts";

const TAKEN_WITHIN = 5 * MINUTE;
const MOST_REQUEUES = 3;
const EARLY_COMPLETION_EVERY = 5;

/** Gives queued jobs to sets, takes back those that no runner starts, and tells each set what happens. */
export class Assignments {
  private readonly tickets = new Map<Job, Ticket>();
  private readonly items: Items;
  private requests = 0;
  private starts = 0;

  constructor(
    private readonly world: World,
    private readonly dispatcher: Dispatcher,
    private readonly jobs: Jobs,
    private readonly sets: ReadonlyMap<number, ScaleSet>,
  ) {
    this.items = new Items(world);
    dispatcher.onUnassigned = (job) => this.place(job);
    jobs.onMove((job) => this.moved(job));
  }

  /** For when a set's session or reach has changed. Every job that it could acquire is announced afresh. */
  review(set: ScaleSet): void {
    if (this.world.quirks.assignment === "acquire") {
      set.available.clear();
      for (const job of this.dispatcher.jobsWithin(set.settings)) this.advertise(job, set);
    }
    this.fill(set);
  }

  /** Assigns as many jobs as the set has room for. */
  fill(set: ScaleSet): void {
    while (this.hasRoom(set)) {
      const [job] =
        this.world.quirks.assignment === "acquire" ? set.acquired : [this.dispatcher.drawJob(set.settings)];
      if (!job) return;
      this.assign(job, set);
    }
  }

  acquirable(set: ScaleSet): object[] {
    return [...set.available.values()].map((job) => this.items.available(this.ticketOf(job), set));
  }

  /** Returns the request ids that were won. */
  acquire(set: ScaleSet, requestIds: readonly number[]): number[] {
    const won: number[] = [];
    for (const requestId of requestIds) {
      const job = set.available.get(requestId);
      if (!job) continue;
      const ticket = this.ticketOf(job);
      this.stopAdvertising(ticket);
      this.dispatcher.withdrawJob(job);
      ticket.set = set;
      set.acquired.add(job);
      won.push(requestId);
    }
    this.fill(set);
    return won;
  }

  /** The set is gone, so its waiting jobs are anyone's again. */
  disband(set: ScaleSet): void {
    for (const job of [...set.acquired, ...set.assigned]) {
      if (set.running.has(job)) continue;
      this.release(this.ticketOf(job));
      this.dispatcher.addJob(job);
    }
  }

  private place(job: Job): void {
    const matching = [...this.sets.values()].filter((set) => matches(set.settings, job));
    if (this.world.quirks.assignment === "acquire") {
      for (const set of matching) this.advertise(job, set);
      return;
    }
    const open = matching.filter((set) => this.hasRoom(set));
    const set = open[open.length > 1 ? Math.floor(this.world.random() * open.length) : 0];
    if (set) this.assign(job, set);
  }

  private hasRoom(set: ScaleSet): boolean {
    const { conditions, quirks } = this.world;
    if (conditions.has("outage") || !this.sets.has(set.id)) return false;
    const unattended = quirks.assignsWithoutSession && quirks.assignment === "direct" ? set.lastCapacity : 0;
    return set.assigned.size < (set.session?.capacity ?? unattended);
  }

  private advertise(job: Job, set: ScaleSet): void {
    const ticket = this.ticketOf(job);
    set.available.set(ticket.requestId, job);
    if (set.session) set.queue.push(this.items.available(ticket, set));
  }

  private stopAdvertising({ requestId }: Ticket): void {
    for (const set of this.sets.values()) set.available.delete(requestId);
  }

  private assign(job: Job, set: ScaleSet): void {
    const { timeline } = this.world;
    const ticket = this.ticketOf(job);
    ticket.set = set;
    ticket.assignedAt = timeline.now();
    ticket.cancelStep = timeline.after(TAKEN_WITHIN, () => this.takeBack(ticket, set));
    set.acquired.delete(job);
    set.assigned.add(job);
    set.queue.push(this.items.assigned(ticket));
    this.dispatcher.assign(job, set.id);
  }

  private takeBack(ticket: Ticket, set: ScaleSet): void {
    const { quirks, timeline } = this.world;
    if (ticket.requeues === MOST_REQUEUES) {
      if (quirks.afterLastRequeue === "fails") this.jobs.complete(ticket.job, { kind: "untaken" });
      return;
    }
    set.queue.push(this.items.completed(ticket, "cancelled"));
    this.release(ticket);
    ticket.requeues++;
    ticket.requestId = ++this.requests;
    const delay = this.world.between(0, quirks.longestRequeueDelay);
    ticket.cancelStep = timeline.after(delay, () => this.dispatcher.addJob(ticket.job));
    this.fill(set);
  }

  private moved(job: Job): void {
    const ticket = this.tickets.get(job);
    if (!ticket) return;
    const { set } = ticket;
    ticket.cancelStep?.();
    this.stopAdvertising(ticket);
    if (job.conclusion) {
      const item = this.items.completed(ticket, job.conclusion);
      if (set) this.tell(job, set.untold.ends, () => set.queue.push(item));
      this.release(ticket);
      this.tickets.delete(job);
      if (set) this.fill(set);
    } else if (set) this.started(ticket, set);
  }

  private started(ticket: Ticket, set: ScaleSet): void {
    const { quirks, timeline } = this.world;
    set.running.add(ticket.job);
    const item = this.items.started(ticket);
    this.tell(ticket.job, set.untold.starts, () =>
      quirks.lateJobStarted ? set.queue.pushLate(item) : set.queue.push(item),
    );
    if (!quirks.earlyJobCompleted || this.starts++ % EARLY_COMPLETION_EVERY !== 0) return;
    ticket.cancelStep = timeline.after(ticket.job.script.runs / 2, () =>
      set.queue.push(this.items.completed(ticket, "success")),
    );
  }

  private tell(job: Job, untold: Set<Job>, send: () => void): void {
    const lateness = this.world.conditions.lateness();
    if (lateness === 0) {
      send();
      return;
    }
    untold.add(job);
    this.world.timeline.after(lateness, () => {
      untold.delete(job);
      send();
    });
  }

  private release(ticket: Ticket): void {
    const { job, set } = ticket;
    ticket.cancelStep?.();
    ticket.set = undefined;
    ticket.assignedAt = undefined;
    for (const jobs of set ? [set.acquired, set.assigned, set.running] : []) jobs.delete(job);
    this.dispatcher.withdrawJob(job);
  }

  private ticketOf(job: Job): Ticket {
    const ticket = this.tickets.get(job) ?? { job, requestId: ++this.requests, requeues: 0 };
    this.tickets.set(job, ticket);
    return ticket;
  }
}
