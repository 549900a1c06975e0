import { DynamoDBClient, UpdateTimeToLiveCommand } from "@aws-sdk/client-dynamodb";
import { DynamoStore } from "../../../../lib/clients/aws/dynamo-store.ts";
import { DAY, type Millis, SECOND } from "../../../../lib/core/util/time.ts";
import { poolPartition } from "../../../../lib/ledger/item-keys.ts";
import { until } from "../../support/tools.ts";
import { type Deployed, resourcesOf } from "./cdk.ts";
import { DUMMY_KEYS, REGION } from "./programs.ts";

// biome-ignore lint/suspicious/noExplicitAny: tests read items as they are stored.
type Row = Record<string, any>;

/** The deployed table, as an operator sees it. */
export class Table {
  private readonly client: DynamoDBClient;
  private readonly store: DynamoStore;

  constructor(
    endpoint: string,
    private readonly deployed: Deployed,
  ) {
    this.client = new DynamoDBClient({ endpoint, region: REGION, credentials: { ...DUMMY_KEYS } });
    this.store = new DynamoStore(this.client, deployed.outputs.TableName);
  }

  get timeToLive(): { AttributeName: string; Enabled: boolean } {
    return resourcesOf(this.deployed.template, "AWS::DynamoDB::Table")[0].TimeToLiveSpecification;
  }

  rows(pool: string, prefix?: string): Promise<Row[]> {
    return this.store.query(poolPartition(pool), prefix);
  }

  noticesFor(instance: string): Promise<Row | undefined> {
    return this.store.get({ pk: `instance#${instance}`, sk: "notices" });
  }

  async state(pool: string): Promise<Row> {
    return (await this.rows(pool, "state"))[0];
  }

  /** ministack drops the template's TTL setting, so it is sent again by API. */
  async applyTimeToLive(): Promise<void> {
    const input = { TableName: this.deployed.outputs.TableName, TimeToLiveSpecification: this.timeToLive };
    await this.client.send(new UpdateTimeToLiveCommand(input)).catch((error) => {
      if (!/already enabled/i.test(error.message)) throw error;
    });
  }

  /** Moves every time in a pool's items into the past. Faults go last, or their runners would restore them. */
  async age(pool: string, by: Millis): Promise<void> {
    const isTime = (value: unknown) => typeof value === "number" && Math.abs(value - Date.now()) < DAY;
    const earlier = (key: string, value: number) => {
      if (key === this.timeToLive.AttributeName) return value - by / SECOND;
      return isTime(value) ? value - by : value;
    };
    for (const prefix of ["runner#", "job#", "state", "fault#"]) {
      for (const { pk, sk } of await this.rows(pool, prefix)) {
        await until(`${sk} to be aged`, async () => {
          const item = await this.store.get({ pk, sk });
          if (!item) return true;
          const aged = { ...JSON.parse(JSON.stringify(item), earlier), rev: `${item.rev}-aged` };
          return this.store.put(aged, { rev: item.rev });
        });
      }
    }
  }

  close(): void {
    this.client.destroy();
  }
}
