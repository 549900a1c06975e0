import { DAY, SECOND } from "../../../core/util/time.ts";
import type { HttpResponse } from "../../../runtime/runtime.ts";
import type { RunnerGroup } from "../directory.ts";
import { type Dispatcher, hasIgnoringCase } from "../dispatcher.ts";
import { outage } from "../http.ts";
import type { Jobs } from "../jobs.ts";
import type { Registry } from "../registry.ts";
import type { World } from "../world.ts";
import { Assignments } from "./assignments.ts";
import { ScaleSet, type SetSettings } from "./scale-set.ts";
import { Session } from "./session.ts";
import { exception, uuidOf } from "./wire.ts";

const UNCONNECTED_LIFE = 7 * DAY;

export const setNotFound = (): HttpResponse =>
  exception(404, "RunnerScaleSetNotFoundException", "There is no runner scale set with that id.");

export const sessionExpired = (): HttpResponse =>
  exception(400, "RunnerScaleSetSessionExpiredException", "The session has ended. Open another.");

/** The host's scale sets and their sessions. */
export class ScaleSets {
  readonly assignments: Assignments;
  private readonly byId = new Map<number, ScaleSet>();
  private created = 0;
  private opened = 0;

  constructor(
    private readonly world: World,
    dispatcher: Dispatcher,
    jobs: Jobs,
    private readonly registry: Registry,
  ) {
    this.assignments = new Assignments(world, dispatcher, jobs, this.byId);
    dispatcher.onAccessChange = () => {
      for (const set of this.list()) this.assignments.review(set);
    };
    registry.onChange((change) => {
      const { scaleSetId } = change.runner;
      if (scaleSetId !== undefined) this.withId(scaleSetId)?.track(change);
    });
    world.conditions.watch("outage", () => {
      for (const set of this.list()) {
        if (world.conditions.has("outage")) set.session?.interrupt(outage(world.random));
        else this.assignments.fill(set);
      }
    });
  }

  list(): ScaleSet[] {
    return [...this.byId.values()];
  }

  withId(id: number): ScaleSet | undefined {
    return this.byId.get(id);
  }

  /** Names are unique only within a group. */
  named(name: string, group?: RunnerGroup): ScaleSet[] {
    return this.list().filter(
      ({ settings }) => hasIgnoringCase([settings.name], name) && (!group || settings.group === group),
    );
  }

  create(settings: SetSettings, foreign: boolean): ScaleSet {
    const id = Math.floor(this.world.firstId / SECOND) + ++this.created;
    const set = new ScaleSet(this.world, id, settings, foreign);
    this.byId.set(id, set);
    this.countDown(set);
    this.assignments.review(set);
    return set;
  }

  update(set: ScaleSet, settings: SetSettings): void {
    set.settings = settings;
    for (const { name } of set.runners) this.registry.require(name).group = settings.group;
    this.assignments.review(set);
  }

  /** A runner that has a job is left to finish it. */
  delete(set: ScaleSet): void {
    this.byId.delete(set.id);
    set.session?.close(setNotFound());
    set.session = undefined;
    set.reprieve?.();
    for (const { name, busy } of set.runners) if (!busy) this.registry.remove(this.registry.require(name));
    this.assignments.disband(set);
  }

  openSession(set: ScaleSet, owner: string): Session {
    const id = uuidOf(`session ${set.id} ${++this.opened}`);
    set.reprieve?.();
    set.session = new Session(this.world, set.queue, id, owner, () => this.closeSession(set));
    set.queue.sessionOpened();
    this.assignments.review(set);
    return set.session;
  }

  closeSession(set: ScaleSet): void {
    set.session?.close(sessionExpired());
    set.session = undefined;
    this.countDown(set);
  }

  private countDown(set: ScaleSet): void {
    set.reprieve?.();
    set.reprieve = this.world.timeline.after(UNCONNECTED_LIFE, () => this.delete(set));
  }
}
