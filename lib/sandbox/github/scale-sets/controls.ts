import { DEFAULT_GROUP, type RunnerScope } from "../directory.ts";
import type { Statistics } from "./queue.ts";
import type { ScaleSet } from "./scale-set.ts";
import type { ScaleSets } from "./sets.ts";
import type { ServiceTokens } from "./sign-in.ts";

export interface ScaleSetTruth {
  id: number;
  name: string;
  labels: readonly string[];
  group: string;
  foreign: boolean;
  session?: { id: string; owner: string; capacity?: number };
  statistics: Statistics;
}

export interface PlantedSet {
  name: string;
  /** Default: its name. */
  labels?: readonly string[];
  group?: string;
  /** Whether writes to it count in `foreignWrites`. Default: true. */
  foreign?: boolean;
}

type TokenKind = "registration" | "admin" | "queue";

/** What a test can see of the scale sets and do to them. A set is given by its id or its name. */
export class ScaleSetControls {
  constructor(
    private readonly sets: ScaleSets,
    private readonly tokens: ServiceTokens,
    private readonly firstScope: RunnerScope,
  ) {}

  list(): ScaleSetTruth[] {
    return this.sets.list().map(({ id, settings, foreign, session, statistics }) => ({
      id,
      name: settings.name,
      labels: settings.labels,
      group: settings.group.name,
      foreign,
      session: session && { id: session.id, owner: session.owner, capacity: session.capacity },
      statistics,
    }));
  }

  /** A set that someone else made. Returns its id. */
  plant({
    name,
    labels = [name],
    group: groupName = DEFAULT_GROUP.name,
    foreign = true,
  }: PlantedSet): number {
    const group = this.firstScope.requireGroup(groupName);
    if (this.sets.named(name, group).length > 0)
      throw new Error(`${group.name} already has a scale set named ${name}`);
    return this.sets.create({ name, labels, group, disableUpdate: true }, foreign).id;
  }

  /** Holds the session as a running ARC does, though it starts no runner. Returns the function that closes it. */
  holdSession(which: string | number, { owner = "arc-listener", capacity = 0 } = {}): () => void {
    const set = this.require(which);
    if (set.session) throw new Error(`${set.session.owner} already has a session on ${set.settings.name}`);
    const session = this.sets.openSession(set, owner);
    session.occupy(capacity);
    this.sets.assignments.fill(set);
    return () => {
      if (set.session === session) this.sets.closeSession(set);
    };
  }

  /** Goes ahead even while its runners have jobs, which they finish. */
  delete(which: string | number): void {
    this.sets.delete(this.require(which));
  }

  expireSession(which: string | number): void {
    this.sets.closeSession(this.require(which));
  }

  /** Whatever expiry they state. */
  expireTokens(kinds: readonly TokenKind[] = ["registration", "admin", "queue"]): void {
    for (const kind of kinds) this.tokens[kind].expireAll();
  }

  private require(which: string | number): ScaleSet {
    const [set, other] = typeof which === "number" ? [this.sets.withId(which)] : this.sets.named(which);
    if (!set) throw new Error(`There is no scale set ${which}`);
    if (other) throw new Error(`Several runner groups have a scale set named ${which}: give its id`);
    return set;
  }
}
