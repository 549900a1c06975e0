export interface Key {
  pk: string;
  sk: string;
}

/** Any other attribute is JSON: strings, numbers, booleans, lists and maps. `undefined` is left out. */
export interface Item extends Key {
  /** The id of the write that made this version. */
  rev: string;
  /** Epoch seconds after which DynamoDB may delete the item. It stays readable until that happens. */
  ttl?: number;
  [attribute: string]: unknown;
}

/** What the stored item must be for a write to go ahead. `unversioned` is one with no text in `rev`, or none. */
export type Condition = "absent" | "any" | "unversioned" | { rev: string };

/** Single-item operations on one table. Every read is consistent. */
export interface Store {
  get(key: Key): Promise<Item | undefined>;
  /** The whole partition, or the items whose sort key starts with `prefix`, in sort key order. */
  query(pk: string, prefix?: string): Promise<Item[]>;
  /** False if the condition failed. A stored `rev` equal to the item's is our own retried write, and passes. */
  put(item: Item, when: Condition): Promise<boolean>;
  /** False if another version is stored. True if the item is gone, whoever removed it. */
  delete(key: Key, when: Exclude<Condition, "absent">): Promise<boolean>;
}
