import {
  type AttributeValue,
  ConditionalCheckFailedException,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  type PutItemCommandInput,
  QueryCommand,
} from "@aws-sdk/client-dynamodb";
import { marshall, unmarshall } from "@aws-sdk/util-dynamodb";
import type { Millis } from "../../core/util/time.ts";
import type { Condition, Item, Key, Store } from "../../runtime/store.ts";
import { AWS_DEADLINE, withinDeadline } from "./timeouts.ts";

type Attributes = Record<string, AttributeValue>;
type Guard = Pick<PutItemCommandInput, "ConditionExpression" | "ExpressionAttributeValues">;

const UNVERSIONED = "NOT attribute_type(rev, :text)";

export class DynamoStore implements Store {
  constructor(
    private readonly client: DynamoDBClient,
    private readonly tableName: string,
    private readonly deadline: Millis = AWS_DEADLINE,
  ) {}

  async get(key: Key): Promise<Item | undefined> {
    const command = new GetItemCommand({ TableName: this.tableName, Key: keyOf(key), ConsistentRead: true });
    const { Item } = await this.timed("DynamoDB GetItem", (options) => this.client.send(command, options));
    return Item && toItem(Item);
  }

  /** Each page has its own deadline, so that a partition of any size can be read, and then cleaned up. */
  async query(pk: string, prefix?: string): Promise<Item[]> {
    const input = {
      TableName: this.tableName,
      ConsistentRead: true,
      KeyConditionExpression: prefix ? "pk = :pk AND begins_with(sk, :prefix)" : "pk = :pk",
      ExpressionAttributeValues: marshall(prefix ? { ":pk": pk, ":prefix": prefix } : { ":pk": pk }),
    };
    const items: Item[] = [];
    let cursor: Attributes | undefined;
    do {
      const command = new QueryCommand({ ...input, ExclusiveStartKey: cursor });
      const page = await this.timed("DynamoDB Query", (options) => this.client.send(command, options));
      for (const attributes of page.Items ?? []) items.push(toItem(attributes));
      cursor = page.LastEvaluatedKey;
    } while (cursor);
    return items;
  }

  async put(item: Item, when: Condition): Promise<boolean> {
    const command = new PutItemCommand({
      TableName: this.tableName,
      Item: marshall(item, { removeUndefinedValues: true }),
      ...putGuard(when, item.rev),
    });
    return conditionHeld(this.timed("DynamoDB PutItem", (options) => this.client.send(command, options)));
  }

  async delete(key: Key, when: Exclude<Condition, "absent">): Promise<boolean> {
    const command = new DeleteItemCommand({
      TableName: this.tableName,
      Key: keyOf(key),
      ...deleteGuard(when),
    });
    return conditionHeld(this.timed("DynamoDB DeleteItem", (options) => this.client.send(command, options)));
  }

  private timed<T>(
    operation: string,
    run: (options: { abortSignal: AbortSignal }) => Promise<T>,
  ): Promise<T> {
    return withinDeadline(operation, run, this.deadline);
  }
}

/** The SDK retries a write whose answer was lost, so finding our own version stored is a success. */
function putGuard(when: Condition, own: string): Guard {
  if (when === "any") return {};
  if (when === "absent") return absentOr(own);
  if (when === "unversioned") {
    return {
      ConditionExpression: `(${UNVERSIONED}) OR rev = :own`,
      ExpressionAttributeValues: marshall({ ":text": "S", ":own": own }),
    };
  }
  return {
    ConditionExpression: "rev = :seen OR rev = :own",
    ExpressionAttributeValues: marshall({ ":seen": when.rev, ":own": own }),
  };
}

function deleteGuard(when: Exclude<Condition, "absent">): Guard {
  if (when === "any") return {};
  if (when !== "unversioned") return absentOr(when.rev);
  return { ConditionExpression: UNVERSIONED, ExpressionAttributeValues: marshall({ ":text": "S" }) };
}

function absentOr(rev: string): Guard {
  return {
    ConditionExpression: "attribute_not_exists(pk) OR rev = :rev",
    ExpressionAttributeValues: marshall({ ":rev": rev }),
  };
}

async function conditionHeld(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (error instanceof ConditionalCheckFailedException) return false;
    throw error;
  }
}

function keyOf({ pk, sk }: Key): Attributes {
  return marshall({ pk, sk });
}

/** The table's schema guarantees the key, and the ledger checks the rest. */
function toItem(attributes: Attributes): Item {
  return unmarshall(attributes, { wrapNumbers: toNumber as (digits: string) => number }) as Item;
}

/** By itself the SDK throws at some large numbers, which would fail the whole page. As text they fail one item. */
function toNumber(digits: string): number | string {
  const value = Number(digits);
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : digits;
}
