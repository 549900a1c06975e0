import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { promisify } from "node:util";
import {
  CreateTableCommand,
  DynamoDBClient,
  ListTablesCommand,
  waitUntilTableExists,
} from "@aws-sdk/client-dynamodb";
import dynalite from "dynalite";
import { DynamoStore } from "../../clients/aws/dynamo-store.ts";
import { CLIENT_TIMEOUTS } from "../../clients/aws/timeouts.ts";
import type { Store } from "../../runtime/store.ts";

export const DYNALITE_TABLE = "rollcall";

export interface Dynalite {
  store: Store;
  endpoint: string;
  stop(): Promise<void>;
}

/** An embedded DynamoDB with the ledger's table: in memory, or in a checkout in the directory `path`. It applies no TTL. */
export async function startDynalite({ path }: { path?: string } = {}): Promise<Dynalite> {
  // The SDK is pinned to a release for Node 20, so its notice about later releases is noise.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const server = dynalite({ path, createTableMs: 0 });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const client = new DynamoDBClient({
    ...CLIENT_TIMEOUTS,
    endpoint,
    region: "us-east-1",
    credentials: { accessKeyId: "sandbox", secretAccessKey: "sandbox" },
    // The user's AWS profile must not apply: its `auto` mode would ask the instance metadata service.
    defaultsMode: "standard",
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
  });
  const pending = new Set<Promise<unknown>>();
  client.middlewareStack.add((next) => (call) => {
    const answer = next(call).finally(() => pending.delete(answer));
    pending.add(answer);
    return answer;
  });
  const stop = async (): Promise<void> => {
    // dynalite takes the whole process down if its database closes under a request.
    while (pending.size > 0) await Promise.allSettled(pending);
    client.destroy();
    server.closeAllConnections();
    await promisify(server.close.bind(server))();
  };
  try {
    await ensureTable(client);
  } catch (error) {
    await stop();
    throw error;
  }
  return { store: new DynamoStore(client, DYNALITE_TABLE), endpoint, stop };
}

async function ensureTable(client: DynamoDBClient): Promise<void> {
  const { TableNames } = await client.send(new ListTablesCommand());
  if (TableNames?.includes(DYNALITE_TABLE)) return;
  await client.send(
    new CreateTableCommand({
      TableName: DYNALITE_TABLE,
      BillingMode: "PAY_PER_REQUEST",
      AttributeDefinitions: [
        { AttributeName: "pk", AttributeType: "S" },
        { AttributeName: "sk", AttributeType: "S" },
      ],
      KeySchema: [
        { AttributeName: "pk", KeyType: "HASH" },
        { AttributeName: "sk", KeyType: "RANGE" },
      ],
    }),
  );
  await waitUntilTableExists(
    { client, minDelay: 0.01, maxDelay: 0.1, maxWaitTime: 10 },
    { TableName: DYNALITE_TABLE },
  );
}
