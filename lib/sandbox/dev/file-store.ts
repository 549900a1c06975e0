import { appendFileSync, existsSync, readFileSync } from "node:fs";
import * as z from "zod/mini";
import { parseJson } from "../../core/util/json.ts";
import { SECOND } from "../../core/util/time.ts";
import type { Item, Key } from "../../runtime/store.ts";
import { messageOf } from "../../runtime/transient-error.ts";
import { MemoryStore } from "../aws/memory-store.ts";
import { writeWhole } from "./write-whole.ts";

/** The file is written afresh after this many changes, which mostly undo each other. */
const MOST_CHANGES = 10_000;

const keySchema = z.looseObject({ pk: z.string(), sk: z.string() });
const changeSchema = z.union([z.object({ put: keySchema }), z.object({ delete: keySchema })]);

/** Each begins its own line, so that half of one, left by a full disk, spoils no other. */
function lineOf(change: { put: Item } | { delete: Key }): string {
  return `\n${JSON.stringify(change)}`;
}

/** A ledger in memory that appends each change to a file first. A write that the disk refuses fails by itself. */
export class FileStore extends MemoryStore {
  /** How many lines of the file could not be read. */
  readonly unreadable: number;
  private changes = 0;

  /** `first` gives the items when there is no file yet. */
  constructor(
    private readonly path: string,
    first: () => Item[] = () => [],
  ) {
    super();
    const { items, unreadable } = existsSync(path) ? replay(path) : { items: first(), unreadable: 0 };
    this.unreadable = unreadable;
    this.replaceAll(items.filter(({ ttl }) => typeof ttl !== "number" || ttl * SECOND > Date.now()));
    // Renaming over a read-only file would succeed.
    if (existsSync(path)) appendFileSync(path, "");
    if (unreadable > 0) writeWhole(`${path}.damaged`, readFileSync(path, "utf8"));
    this.rewrite();
  }

  protected override beforeChange({ pk, sk }: Key, item: Item | undefined): void {
    try {
      if (this.changes >= MOST_CHANGES || !existsSync(this.path)) this.rewrite();
      appendFileSync(this.path, lineOf(item ? { put: item } : { delete: { pk, sk } }));
      this.changes++;
    } catch (error) {
      throw new Error(`Cannot write the ledger to ${this.path} (${messageOf(error)})`, { cause: error });
    }
  }

  private rewrite(): void {
    writeWhole(
      this.path,
      this.items()
        .map((put) => lineOf({ put }))
        .join(""),
    );
    this.changes = 0;
  }
}

function replay(path: string): { items: Item[]; unreadable: number } {
  const items = new Map<string, Item>();
  const idOf = ({ pk, sk }: Key): string => JSON.stringify([pk, sk]);
  let unreadable = 0;
  for (const line of readFileSync(path, "utf8").split("\n")) {
    if (line.trim() === "") continue;
    const change = parseJson(line.trim(), changeSchema);
    if (!change) unreadable++;
    // The ledger checks the rest of an item when it reads it.
    else if ("put" in change) items.set(idOf(change.put), change.put as Item);
    else items.delete(idOf(change.delete));
  }
  return { items: [...items.values()], unreadable };
}
