import { hash } from "node:crypto";
import * as z from "zod/mini";
import type { SetAside } from "../core/model/snapshot.ts";
import { DAY, HOUR, type Millis } from "../core/util/time.ts";
import type { Condition, Item } from "../runtime/store.ts";
import type { ItemKey } from "./kinds/kind.ts";
import { kind, maybeText, text, time } from "./kinds/kind.ts";
import type { Malformed } from "./reading.ts";

/** A pool's copies are in a partition of their own, so that no pass pays to read them. All others are here. */
export const SET_ASIDE = "set-aside";
const COPY_LIFE = 14 * DAY;
/** DynamoDB takes 400 KB in an item. */
const MOST_BYTES = 396 * 1024;

export const setAsideKind = kind<SetAside>()(() =>
  z.object({ item: text, flaw: text, at: time, copy: maybeText }),
);

export function noteKey(pk: string, id: string): ItemKey<SetAside> {
  return { pk, sk: `${SET_ASIDE}#${id}`, kind: setAsideKind, expiresAt: ({ at }) => at + HOUR };
}

/** What to store before a malformed item goes: a copy, and for a pool's item a note from which it gets its hold. */
export function recordsOf({ item, flaw, stored }: Malformed, at: Millis): [ItemKey<SetAside>, SetAside][] {
  const json = JSON.stringify(stored, asJson);
  const id = hash("sha256", json).slice(0, 16);
  const copy = Buffer.from(json).subarray(0, MOST_BYTES).toString();
  const ofPool = stored.pk.startsWith("pool#");
  const pk = ofPool ? `${stored.pk}#${SET_ASIDE}` : SET_ASIDE;
  const note = { item, flaw, at };
  const records: [ItemKey<SetAside>, SetAside][] = [
    [
      { pk, sk: id, kind: setAsideKind, expiresAt: () => at + COPY_LIFE },
      { ...note, copy },
    ],
  ];
  return ofPool ? [...records, [noteKey(stored.pk, id), note]] : records;
}

/** Holds only while nobody has rebuilt the item. */
export function versionOf({ rev }: Item): Exclude<Condition, "absent"> {
  return typeof rev === "string" ? { rev } : "unversioned";
}

/** DynamoDB has sets, bytes and larger numbers too. */
function asJson(_key: string, value: unknown): unknown {
  if (value instanceof Set) return [...value];
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  return typeof value === "bigint" ? String(value) : value;
}
