import { randomId } from "../core/names.ts";
import { same } from "../core/same.ts";
import { doubling, type Millis, SECOND } from "../core/time.ts";
import type { Random, Runtime } from "../runtime.ts";
import type { Item, Key, Store } from "./store.ts";

/** On every item. A release reads every version up to its own. */
export const SCHEMA_VERSION = 1;

/** How many rows one piece of work reads or writes at once. */
export const LEDGER_WIDTH = 25;
const MOST_ATTEMPTS = 25;

/** Where one kind of value is kept, and until when. */
export interface Slot<T> extends Key {
  expiresAt?(value: T): Millis;
}

/** A value as it was read or written, with the version that a later write can require. */
export type Stored<T> = T & { rev: string };

export function decode<T>({ pk, sk, schema, ttl: _ttl, ...value }: Item): Stored<T> {
  if (typeof schema !== "number" || schema > SCHEMA_VERSION) {
    throw new Error(
      `Ledger item ${pk} / ${sk} has schema version ${schema}, which this release cannot read. Deploy the release that wrote it, or a later one.`,
    );
  }
  // Only `Ledger` writes items that carry a schema version, each through the slot of its type.
  return value as Stored<T>;
}

/** Node 20 gives each result of `{ ...value, added }` a shape of its own, which slows all code that reads it. */
function withRev<T>(value: T, rev: string): Stored<T> {
  return Object.assign({}, value, { rev });
}

function isUnchanged<T>(next: T, current: Stored<T>): boolean {
  return next === current || same(withRev(next, current.rev), current);
}

/** For an item that every invocation writes: those that collide wait by lot, longer each time. */
export function standBack({
  clock,
  random,
}: Pick<Runtime, "clock" | "random">): (conflicts: number) => Promise<void> {
  return (conflicts) => clock.sleep(random() * doubling(10, conflicts, 500));
}

/** Typed, versioned items over a store. Every write replaces exactly the version that was seen. */
export class Ledger {
  constructor(
    readonly store: Store,
    private readonly random: Random,
  ) {}

  async read<T>({ pk, sk }: Slot<T>): Promise<Stored<T> | undefined> {
    const item = await this.store.get({ pk, sk });
    return item && decode<T>(item);
  }

  /** Undefined if someone else has written since `seen`. */
  async replace<T>(slot: Slot<T>, seen: Stored<T> | undefined, value: T): Promise<Stored<T> | undefined> {
    const stored = withRev(value, this.newRev());
    return (await this.store.put(this.encode(slot, stored), seen ? { rev: seen.rev } : "absent"))
      ? stored
      : undefined;
  }

  /** For a value with one writer and no past. */
  async overwrite<T>(slot: Slot<T>, value: T): Promise<Stored<T>> {
    const stored = withRev(value, this.newRev());
    await this.store.put(this.encode(slot, stored), "any");
    return stored;
  }

  /**
   * Applies `change` to the current value, again after each conflict, so it must be safe to repeat. Nothing is
   * written if it returns undefined or an equal value. `guess` saves the first read, and `onConflict` can
   * wait before the next attempt.
   */
  async update<T>(
    slot: Slot<T>,
    change: (current: T | undefined) => T | undefined,
    guess?: Stored<T> | "absent",
    onConflict?: (conflicts: number) => Promise<void>,
  ): Promise<Stored<T> | undefined> {
    let current = guess === "absent" ? undefined : (guess ?? (await this.read(slot)));
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      const next = change(current);
      if (next === undefined || (current && isUnchanged(next, current))) return current;
      const written = await this.replace(slot, current, next);
      if (written) return written;
      await onConflict?.(attempt + 1);
      current = await this.read(slot);
    }
    throw new Error(
      `Ledger item ${slot.pk} / ${slot.sk} changed under each of ${MOST_ATTEMPTS} attempts to write it`,
    );
  }

  /** False if someone else has written since `seen`. */
  remove<T>({ pk, sk }: Slot<T>, seen?: Stored<T>): Promise<boolean> {
    return this.store.delete({ pk, sk }, seen ? { rev: seen.rev } : "any");
  }

  private newRev(): string {
    return randomId(this.random);
  }

  private encode<T>(slot: Slot<T>, value: Stored<T>): Item {
    const expiresAt = slot.expiresAt?.(value);
    const ttl = expiresAt === undefined ? undefined : Math.ceil(expiresAt / SECOND);
    return Object.assign({}, value, { pk: slot.pk, sk: slot.sk, schema: SCHEMA_VERSION, ttl });
  }
}
