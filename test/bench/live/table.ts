import type { AttributeValue } from "@aws-sdk/client-dynamodb";
import { marshall, unmarshall } from "@aws-sdk/util-dynamodb";
import { type Millis, SECOND } from "../../../lib/core/util/time.ts";
import type { Condition, Item, Key } from "../../../lib/runtime/store.ts";
import { MemoryStore, sizeOfAttributes } from "../../../lib/sandbox/aws/memory-store.ts";

const UNIT_BYTES = { read: 4096, write: 1024 };
const PAGE_BYTES = 1024 * 1024;

type Attributes = Record<string, AttributeValue>;
type Access = keyof typeof UNIT_BYTES;

/** The fields that `DynamoStore` sends. */
export interface TableRequest {
  Key?: Attributes;
  Item?: Attributes;
  ExclusiveStartKey?: Attributes;
  ExpressionAttributeValues?: Attributes;
}

export class ConditionFailed extends Error {}

/** DynamoDB's four operations, as far as the ledger uses them, with the units that they would consume. */
export class Table {
  readonly store = new MemoryStore();
  private readonly charges: { at: Millis; pk: string; access: Access; units: number }[] = [];
  /** Stored items are frozen, and a pass reads the same ones over and over. */
  private readonly wire = new WeakMap<Item, { attributes: Attributes; bytes: number }>();

  async GetItem({ Key = {} }: TableRequest): Promise<object> {
    const key = unmarshall(Key) as Key;
    const item = await this.store.get(key);
    this.charge(key.pk, "read", this.bytes(item));
    return { Item: item && this.onWire(item).attributes };
  }

  async Query({ ExpressionAttributeValues = {}, ExclusiveStartKey }: TableRequest): Promise<object> {
    const { ":pk": pk, ":prefix": prefix } = unmarshall(ExpressionAttributeValues);
    const after = ExclusiveStartKey?.sk?.S ?? "";
    const Items: Attributes[] = [];
    let bytes = 0;
    for (const item of await this.store.query(pk, prefix)) {
      if (item.sk <= after) continue;
      Items.push(this.onWire(item).attributes);
      bytes += this.bytes(item);
      if (bytes >= PAGE_BYTES) break;
    }
    this.charge(pk, "read", bytes);
    const last = bytes >= PAGE_BYTES ? Items.at(-1) : undefined;
    return { Items, LastEvaluatedKey: last && { pk: last.pk, sk: last.sk } };
  }

  async PutItem({ Item = {}, ExpressionAttributeValues }: TableRequest): Promise<object> {
    const item = unmarshall(Item) as Item;
    const seen = ExpressionAttributeValues?.[":seen"]?.S;
    const when: Condition = seen ? { rev: seen } : ExpressionAttributeValues ? "absent" : "any";
    this.charge(item.pk, "write", Math.max(sizeOfAttributes(item), this.bytes(await this.store.get(item))));
    if (!(await this.store.put(item, when))) throw new ConditionFailed();
    return {};
  }

  async DeleteItem({ Key = {}, ExpressionAttributeValues }: TableRequest): Promise<object> {
    const key = unmarshall(Key) as Key;
    const rev = ExpressionAttributeValues?.[":rev"]?.S;
    this.charge(key.pk, "write", this.bytes(await this.store.get(key)));
    if (!(await this.store.delete(key, rev ? { rev } : "any"))) throw new ConditionFailed();
    return {};
  }

  /** The most units that one partition has consumed within any one second. */
  peakUnits(access: Access): number {
    const windows = new Map<string, { at: Millis; units: number }[]>();
    let peak = 0;
    for (const charge of this.charges.filter((each) => each.access === access)) {
      const recent = [...(windows.get(charge.pk) ?? []).filter(({ at }) => charge.at - at < SECOND), charge];
      windows.set(charge.pk, recent);
      peak = Math.max(
        peak,
        recent.reduce((sum, { units }) => sum + units, 0),
      );
    }
    return peak;
  }

  private charge(pk: string, access: Access, bytes: number): void {
    const units = Math.max(1, Math.ceil(bytes / UNIT_BYTES[access]));
    this.charges.push({ at: Date.now(), pk, access, units });
  }

  private bytes(item: Item | undefined): number {
    return item ? this.onWire(item).bytes : 0;
  }

  private onWire(item: Item): { attributes: Attributes; bytes: number } {
    const known = this.wire.get(item) ?? { attributes: marshall(item), bytes: sizeOfAttributes(item) };
    this.wire.set(item, known);
    return known;
  }
}
