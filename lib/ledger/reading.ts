import type { Flaw } from "../core/model/snapshot.ts";
import type { Item, Key } from "../runtime/store.ts";
import { UserError } from "../runtime/user-error.ts";
import type { Kind } from "./kinds/kind.ts";
import { fromStoredNames, storedPath } from "./stored-names.ts";

/** On every item. A release reads every version up to its own. */
export const SCHEMA_VERSION = 1;

/** A value as it was read or written, with the version that a later write can require. */
export type Stored<T> = T & { rev: string };

export interface Malformed extends Flaw {
  stored: Item;
}

export type Reading<T> =
  { value: Stored<T>; malformed?: undefined } | { value?: undefined; malformed: Malformed };

/** Such an item is not malformed, so it is neither set aside nor written over. */
export class NewerSchema extends UserError {
  override readonly name = "NewerSchema";
}

export function pathOf({ pk, sk }: Key): string {
  return `${pk} / ${sk}`;
}

/** All that follows the first `#` of a sort key, or the whole key. */
export function idOf({ sk }: Key): string {
  return sk.slice(sk.indexOf("#") + 1);
}

export function isNewer({ schema }: Item): boolean {
  return Number.isInteger(schema) && Number(schema) > SCHEMA_VERSION;
}

/** An item's value, unchecked. Whatever acts on a value gets it from `examine`. */
export function decode<T>(item: Item): Stored<T> {
  if (isNewer(item)) {
    throw new NewerSchema(
      `Ledger item ${pathOf(item)} has schema version ${item.schema}, which this release cannot read. Deploy the release that wrote it, or a later one.`,
    );
  }
  const { pk: _pk, sk: _sk, schema: _schema, ttl: _ttl, ...value } = item;
  return fromStoredNames(item, value) as Stored<T>;
}

/** The one check that every stored item passes on its way in. */
export function examine<T>(item: Item, kind: Kind<T>): Reading<T> {
  const value = decode<T>(item);
  const flaw = envelopeFlaw(item) ?? kind.flawOf(value, idOf(item), (path) => storedPath(item, path));
  return flaw === undefined ? { value } : { malformed: { item: pathOf(item), flaw, stored: item } };
}

function envelopeFlaw({ schema, rev }: Item): string | undefined {
  if (!Number.isInteger(schema) || Number(schema) < 1)
    return `schema is ${schema === undefined ? "missing" : "not valid"}`;
  return typeof rev === "string" ? undefined : `rev is ${rev === undefined ? "missing" : "not valid"}`;
}
