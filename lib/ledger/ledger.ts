import { randomId } from "../core/model/names.ts";
import type { Flaw } from "../core/model/snapshot.ts";
import { flawsInWords } from "../core/status/malformed.ts";
import { same } from "../core/util/same.ts";
import { doubling, SECOND } from "../core/util/time.ts";
import type { Clock, Log, Random, Runtime } from "../runtime/runtime.ts";
import type { Condition, Item, Store } from "../runtime/store.ts";
import type { ItemKey, Kind } from "./kinds/kind.ts";
import {
  decode,
  examine,
  idOf,
  type Malformed,
  NewerSchema,
  pathOf,
  type Reading,
  SCHEMA_VERSION,
  type Stored,
} from "./reading.ts";
import { recordsOf, versionOf } from "./set-aside.ts";
import { toStoredNames } from "./stored-names.ts";

export { decode, type Stored } from "./reading.ts";

/** How many rows one piece of work reads or writes at once. */
export const LEDGER_WIDTH = 25;
const MOST_ATTEMPTS = 25;
const MOST_FLAWS_REMEMBERED = 10_000;
const MOST_REFUSALS_REMEMBERED = 5;

/** Node 20 gives each result of `{ ...value, added }` a shape of its own, which slows all code that reads it. */
function withRev<T>(value: T, rev: string): Stored<T> {
  return Object.assign({}, value, { rev });
}

function isUnchanged<T>(next: T, current: Stored<T>): boolean {
  return next === current || same(withRev(next, current.rev), current);
}

/** For an item that every invocation writes: those that collide wait by lot, longer each time. */
export function conflictBackoff({
  clock,
  random,
}: Pick<Runtime, "clock" | "random">): (conflicts: number) => Promise<void> {
  return (conflicts) => clock.sleep(random() * doubling(10, conflicts, 500));
}

/**
 * Typed, versioned items over a store. Every write replaces exactly the version that was seen. A malformed item
 * reads as absent, and whoever writes in its place sets it aside first, which takes no right to delete.
 */
export class Ledger {
  private readonly named = new Map<string, Flaw & { rev: unknown }>();
  private readonly refusals = new Set<string>();

  constructor(
    readonly store: Store,
    private readonly random: Random,
    private readonly runtime: { clock: Pick<Clock, "now">; log?: Log } = { clock: Date },
  ) {}

  /** Says what has been met and could not be read, for a command's answer. */
  unread(): string[] {
    const flaws = this.named.size > 0 ? [flawsInWords([...this.named.values()], "ignored")] : [];
    return [...flaws, ...this.refusals];
  }

  /** For work on many pools, which one pool's newer item must not stop. Throws any other error again. */
  passOver(error: unknown): undefined {
    if (!(error instanceof NewerSchema)) throw error;
    if (this.refusals.size < MOST_REFUSALS_REMEMBERED) this.refusals.add(error.message);
    return undefined;
  }

  async read<T>(itemKey: ItemKey<T>): Promise<Stored<T> | undefined> {
    return (await this.find(itemKey))?.value;
  }

  /** As `read`, but tells a malformed item from an absent one. */
  async find<T>({ pk, sk, kind }: ItemKey<T>): Promise<Reading<T> | undefined> {
    const item = await this.store.get({ pk, sk });
    const reading = item && examine(item, kind);
    // No pass looks after an item outside the pools, and it may never be written again. Commands, which have no log, only read.
    if (reading?.malformed && this.name(reading.malformed) && this.runtime.log && !pk.startsWith("pool#"))
      await this.setAside(reading.malformed);
    return reading;
  }

  /** The sound items of a partition, or of those in it whose sort key starts with `prefix`. */
  async list<T>(pk: string, kind: Kind<T>, prefix?: string): Promise<Stored<T>[]> {
    return (await this.store.query(pk, prefix)).flatMap((item) => this.examine(item, kind).value ?? []);
  }

  examine<T>(item: Item, kind: Kind<T>): Reading<T> {
    const reading = examine(item, kind);
    if (reading.malformed) this.name(reading.malformed);
    return reading;
  }

  /** Logs each malformed version once. True if this one is new. */
  name({ item, flaw, stored: { pk, rev } }: Malformed): boolean {
    const known = this.named.get(item);
    if (known?.flaw === flaw && String(known.rev) === String(rev)) return false;
    if (this.named.size >= MOST_FLAWS_REMEMBERED) this.named.clear();
    this.named.set(item, { item, flaw, rev });
    const pool = /^pool#(.+)/.exec(pk)?.[1];
    this.runtime.log?.warn(flawsInWords([{ item, flaw }], "ignored"), { pool, item });
    return true;
  }

  /** Keeps a copy of a malformed item. Returns the condition on which the item itself may then go. */
  async setAside(malformed: Malformed): Promise<Exclude<Condition, "absent">> {
    for (const [itemKey, record] of recordsOf(malformed, this.runtime.clock.now()))
      await this.overwrite(itemKey, record);
    return versionOf(malformed.stored);
  }

  /** Undefined if someone else has written since `seen`. */
  async replace<T>(
    itemKey: ItemKey<T>,
    seen: Stored<T> | undefined,
    value: T,
  ): Promise<Stored<T> | undefined> {
    const wasMalformed = !seen && this.named.has(pathOf(itemKey));
    const found = wasMalformed ? await this.find(itemKey) : undefined;
    return this.putOver(itemKey, found?.malformed ? found : seen && { value: seen }, value);
  }

  /** For a value with one writer and no past. */
  async overwrite<T>(itemKey: ItemKey<T>, value: T): Promise<Stored<T>> {
    const stored = withRev(value, this.newRev());
    await this.store.put(this.encode(itemKey, stored), "any");
    return stored;
  }

  /**
   * Applies `change` to the current value, again after each conflict, so it must be safe to repeat. Nothing is
   * written if it returns undefined or an equal value. `guess` saves the first read, and `onConflict` can
   * wait before the next attempt.
   */
  async update<T>(
    itemKey: ItemKey<T>,
    change: (current: T | undefined) => T | undefined,
    guess?: Stored<T> | "absent",
    onConflict?: (conflicts: number) => Promise<void>,
  ): Promise<Stored<T> | undefined> {
    let found: Reading<T> | undefined;
    if (guess !== "absent") found = guess ? { value: guess } : await this.find(itemKey);
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const { value: current, malformed } = found ?? {};
      const next = change(
        malformed
          ? itemKey.kind.salvage?.(decode(malformed.stored), this.runtime.clock.now(), idOf(itemKey))
          : current,
      );
      if (next === undefined || (current && isUnchanged(next, current))) return current;
      const written = await this.putOver(itemKey, found, next);
      if (written) return written;
      await onConflict?.(attempt + 1);
      found = await this.find(itemKey);
    }
    throw new Error(
      `Ledger item ${itemKey.pk} / ${itemKey.sk} changed under each of ${MOST_ATTEMPTS} attempts to write it`,
    );
  }

  /** False if someone else has written since `seen`. */
  remove<T>({ pk, sk }: ItemKey<T>, seen?: Stored<T>): Promise<boolean> {
    return this.store.delete({ pk, sk }, seen ? { rev: seen.rev } : "any");
  }

  private async putOver<T>(
    itemKey: ItemKey<T>,
    found: Reading<T> | undefined,
    value: T,
  ): Promise<Stored<T> | undefined> {
    let when: Condition = found?.value ? { rev: found.value.rev } : "absent";
    if (found?.malformed) when = await this.setAside(found.malformed);
    const stored = withRev(value, this.newRev());
    return (await this.store.put(this.encode(itemKey, stored), when)) ? stored : undefined;
  }

  private newRev(): string {
    return randomId(this.random);
  }

  private encode<T>(itemKey: ItemKey<T>, value: Stored<T>): Item {
    const expiresAt = itemKey.expiresAt?.(value);
    const ttl = expiresAt === undefined ? undefined : Math.ceil(expiresAt / SECOND);
    return Object.assign({}, toStoredNames(itemKey, value), {
      pk: itemKey.pk,
      sk: itemKey.sk,
      schema: SCHEMA_VERSION,
      ttl,
    });
  }
}
