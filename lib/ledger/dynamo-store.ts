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
import { AWS_DEADLINE, withinDeadline } from "../aws/timeouts.ts";
import type { Millis } from "../core/time.ts";
import type { Condition, Item, Key, Store } from "./store.ts";

type Attributes = Record<string, AttributeValue>;
type Guard = Pick<PutItemCommandInput, "ConditionExpression" | "ExpressionAttributeValues">;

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

  query(pk: string, prefix?: string): Promise<Item[]> {
    const input = {
      TableName: this.tableName,
      ConsistentRead: true,
      KeyConditionExpression: prefix ? "pk = :pk AND begins_with(sk, :prefix)" : "pk = :pk",
      ExpressionAttributeValues: marshall(prefix ? { ":pk": pk, ":prefix": prefix } : { ":pk": pk }),
    };
    return this.timed("DynamoDB Query", async (options) => {
      const items: Item[] = [];
      let cursor: Attributes | undefined;
      do {
        const page = await this.client.send(
          new QueryCommand({ ...input, ExclusiveStartKey: cursor }),
          options,
        );
        for (const attributes of page.Items ?? []) items.push(toItem(attributes));
        cursor = page.LastEvaluatedKey;
      } while (cursor);
      return items;
    });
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
      ...(when === "any" ? {} : absentOr(when.rev)),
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
  return {
    ConditionExpression: "rev = :seen OR rev = :own",
    ExpressionAttributeValues: marshall({ ":seen": when.rev, ":own": own }),
  };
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

/** The table's schema guarantees the key, and `put`, its only writer, the rest. */
function toItem(attributes: Attributes): Item {
  return unmarshall(attributes) as Item;
}
