import { Lottery } from "./lottery.ts";
import type { Repository } from "./repositories.ts";
import type { Job } from "./run.ts";
import type { RunnerGroupOptions } from "./types.ts";
import type { World } from "./world.ts";

export interface RunnerGroup extends RunnerGroupOptions {
  readonly id: number;
}

export const DEFAULT_GROUP: Readonly<RunnerGroup> = { id: 1, name: "Default" };

/** An idle runner's request for work. */
export interface Offer {
  readonly labels: readonly string[];
  readonly group: RunnerGroup;
  take(job: Job): void;
}

/** Gives any queued job to any idle runner that matches it. */
export class Dispatcher {
  readonly groups: RunnerGroup[] = [DEFAULT_GROUP];
  private readonly jobs: Lottery<Job>;
  private readonly offers: Lottery<Offer>;
  private readonly ripening = new Map<Job | Offer, () => void>();

  constructor(private readonly world: World) {
    this.jobs = new Lottery(world.random);
    this.offers = new Lottery(world.random);
    world.conditions.watch("outage", () => {
      for (const offer of this.offers.items()) this.findJob(offer);
    });
  }

  addGroup(options: RunnerGroupOptions): RunnerGroup {
    if (this.groups.some(({ name }) => name === options.name)) {
      throw new Error(`There is already a runner group named ${options.name}`);
    }
    const group = { ...options, id: this.groups.length + 1 };
    this.groups.push(group);
    // The new group may tell apart jobs that were alike.
    for (const job of this.jobs.items()) this.file(job);
    return group;
  }

  addJob(job: Job): void {
    this.afterPickup(job, () => {
      this.file(job);
      if (this.world.conditions.has("outage")) return;
      const offer = this.offers.draw((candidate) => matches(candidate, job));
      if (offer) this.pair(offer, job);
    });
  }

  addOffer(offer: Offer): void {
    this.afterPickup(offer, () => {
      this.offers.add(offer, JSON.stringify([offer.group.id, offer.labels]));
      this.findJob(offer);
    });
  }

  withdrawJob(job: Job): void {
    this.stopRipening(job);
    this.jobs.remove(job);
  }

  withdrawOffer(offer: Offer): void {
    this.stopRipening(offer);
    this.offers.remove(offer);
  }

  private file(job: Job): void {
    const access = this.groups.map((group) => admits(group, job.run.repository));
    this.jobs.add(job, JSON.stringify([access, job.labels]));
  }

  private findJob(offer: Offer): void {
    if (this.world.conditions.has("outage")) return;
    const job = this.jobs.draw((candidate) => matches(offer, candidate));
    if (job) this.pair(offer, job);
  }

  private pair(offer: Offer, job: Job): void {
    this.offers.remove(offer);
    this.jobs.remove(job);
    offer.take(job);
  }

  private afterPickup(item: Job | Offer, ready: () => void): void {
    const cancel = this.world.timeline.after(this.world.pickup, () => {
      this.ripening.delete(item);
      ready();
    });
    this.ripening.set(item, cancel);
  }

  private stopRipening(item: Job | Offer): void {
    this.ripening.get(item)?.();
    this.ripening.delete(item);
  }
}

function matches(offer: Offer, job: Job): boolean {
  return (
    job.labels.length > 0 &&
    job.labels.every((label) => hasIgnoringCase(offer.labels, label)) &&
    admits(offer.group, job.run.repository)
  );
}

function admits(group: RunnerGroup, repository: Repository): boolean {
  if (!repository.private && group.allowsPublicRepositories === false) return false;
  return group.repositories === undefined || hasIgnoringCase(group.repositories, repository.name);
}

function hasIgnoringCase(names: readonly string[], wanted: string): boolean {
  return names.some((name) => name.toLowerCase() === wanted.toLowerCase());
}
