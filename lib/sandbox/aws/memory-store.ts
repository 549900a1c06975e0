import type { Condition, Item, Key, Store } from "../../runtime/store.ts";

const MAX_ITEM_BYTES = 400 * 1024;
const MAX_KEY_BYTES = { pk: 2048, sk: 1024 };

/** Refuses what DynamoDB refuses, and like it keeps expired items readable. Items come out frozen. */
export class MemoryStore implements Store {
  private partitions = new Map<string, Partition>();

  async get(key: Key): Promise<Item | undefined> {
    return this.find(key);
  }

  async query(pk: string, prefix = ""): Promise<Item[]> {
    checkKeyPart("pk", pk);
    const items = this.partitions.get(pk)?.inOrder() ?? [];
    return prefix ? items.filter((item) => item.sk.startsWith(prefix)) : items;
  }

  async put(item: Item, when: Condition): Promise<boolean> {
    const before = this.find(item);
    const copy = storable(item, before);
    if (!meets(before, when) && !(before && before.rev === item.rev)) return false;
    this.beforeChange(copy, copy);
    this.keep(copy);
    return true;
  }

  async delete(key: Key, when: Exclude<Condition, "absent">): Promise<boolean> {
    const stored = this.find(key);
    if (stored && !meets(stored, when)) return false;
    if (stored) this.beforeChange(key, undefined);
    this.partitions.get(key.pk)?.remove(key.sk);
    return true;
  }

  /** Everything, each partition in sort key order. */
  items(): Item[] {
    return [...this.partitions.values()].flatMap((partition) => partition.inOrder());
  }

  replaceAll(items: readonly Item[]): void {
    const copies = items.map((item) => storable(item));
    this.partitions = new Map();
    for (const copy of copies) this.keep(copy);
  }

  /** If this throws, nothing changes. */
  protected beforeChange(_key: Key, _item: Item | undefined): void {}

  private find(key: Key): Item | undefined {
    checkKey(key);
    return this.partitions.get(key.pk)?.get(key.sk);
  }

  private keep(item: Item): void {
    const partition = this.partitions.get(item.pk) ?? new Partition();
    this.partitions.set(item.pk, partition);
    partition.set(item);
  }
}

function meets(stored: Item | undefined, when: Condition): boolean {
  if (when === "any") return true;
  if (when === "absent") return !stored;
  return when === "unversioned" ? typeof stored?.rev !== "string" : stored?.rev === when.rev;
}

/** Keeps its rows sorted as they come, since a pass reads them all far more often than one is added. */
class Partition {
  private readonly bySortKey = new Map<string, Row>();
  private readonly rows: Row[] = [];

  get(sk: string): Item | undefined {
    return this.bySortKey.get(sk)?.item;
  }

  set(item: Item): void {
    const existing = this.bySortKey.get(item.sk);
    if (existing) {
      existing.item = item;
      return;
    }
    const row = { item, order: utf8Order(item.sk) };
    this.bySortKey.set(item.sk, row);
    this.rows.splice(this.placeOf(row), 0, row);
  }

  remove(sk: string): void {
    const row = this.bySortKey.get(sk);
    if (!row) return;
    this.bySortKey.delete(sk);
    this.rows.splice(this.placeOf(row), 1);
  }

  inOrder(): Item[] {
    return this.rows.map((row) => row.item);
  }

  /** How many rows sort before this one. */
  private placeOf({ order }: Row): number {
    let [low, high] = [0, this.rows.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.rows[middle] as Row).order < order) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

interface Row {
  item: Item;
  order: string;
}

/** DynamoDB sorts by UTF-8 bytes, JavaScript by UTF-16 units. */
function utf8Order(text: string): string {
  return Buffer.from(text).toString("latin1");
}

function checkKey({ pk, sk }: Key): void {
  checkKeyPart("pk", pk);
  checkKeyPart("sk", sk);
}

function checkKeyPart(name: keyof Key, value: string): void {
  const size = Buffer.byteLength(value);
  if (size === 0 || size > MAX_KEY_BYTES[name]) {
    throw new RangeError(`The size of key ${name} must be 1 to ${MAX_KEY_BYTES[name]} bytes, not ${size}`);
  }
}

function storable(item: Item, before?: Item): Item {
  checkKey(item);
  const copy = frozenCopy(item, before) as Item;
  if (mostBytes(copy) <= MAX_ITEM_BYTES) return copy;
  const size = sizeOfAttributes(copy);
  if (size > MAX_ITEM_BYTES) {
    throw new RangeError(`Item size of ${item.pk} ${item.sk} is ${size} bytes, over ${MAX_ITEM_BYTES}`);
  }
  return copy;
}

type Attributes = Record<string, unknown>;

/** A part that is the very one stored before is a frozen copy already. Most writes change few parts. */
function frozenCopy(value: unknown, before?: unknown): unknown {
  if (value === before || value === null || typeof value === "string" || typeof value === "boolean")
    return value;
  if (typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  if (Array.isArray(value))
    return Object.freeze(value.filter((each) => each !== undefined).map((each) => frozenCopy(each)));
  if (typeof value !== "object" || ![Object.prototype, null].includes(Object.getPrototypeOf(value))) {
    throw new TypeError(`An item holds only JSON with safe numbers, not ${String(value)}`);
  }
  const copy: Attributes = {};
  for (const name in value) {
    const each = (value as Attributes)[name];
    if (each === undefined) continue;
    copy[name] = frozenCopy(
      each,
      typeof each === "object" ? (before as Attributes | undefined)?.[name] : undefined,
    );
  }
  return Object.freeze(copy);
}

/** Never less than the size, and several times as quick to find. */
function mostBytes(value: unknown): number {
  if (typeof value === "string") return 3 * value.length;
  let sum = 16;
  if (Array.isArray(value)) for (const each of value) sum += 1 + mostBytes(each);
  else if (typeof value === "object")
    for (const name in value) sum += 1 + 3 * name.length + mostBytes((value as Attributes)[name]);
  return sum;
}

export function sizeOfAttributes(map: object): number {
  let sum = 0;
  for (const name in map) sum += Buffer.byteLength(name) + sizeOf((map as Attributes)[name]);
  return sum;
}

/** As DynamoDB counts: two digits to a byte, 3 bytes for a list or map and 1 for each member. */
function sizeOf(value: unknown): number {
  if (typeof value === "string") return Buffer.byteLength(value);
  if (typeof value === "number") return 1 + Math.ceil(String(value).length / 2);
  if (typeof value !== "object" || value === null) return 1;
  if (Array.isArray(value)) return value.reduce((sum, each) => sum + 1 + sizeOf(each), 3);
  return 3 + Object.keys(value).length + sizeOfAttributes(value);
}
