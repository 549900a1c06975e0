import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { DynamoStore } from "../../lib/clients/aws/dynamo-store.ts";
import { powertoolsLog } from "../../lib/clients/aws/log.ts";
import { SqsQueue } from "../../lib/clients/aws/queue.ts";
import { DEPLOYMENT_FILE, FROM_VARIABLE, type Variable } from "../../lib/clients/aws/settings.ts";
import { CLIENT_TIMEOUTS } from "../../lib/clients/aws/timeouts.ts";
import type { Deployment } from "../../lib/core/model/pool.ts";
import type { Runtime } from "../../lib/runtime/runtime.ts";

export function variable(name: Variable): string {
  const value = process.env[name];
  if (!value)
    throw new Error(`The environment variable ${name} is not set. Deploy the stack again to restore it.`);
  return value;
}

/** What every function needs. */
export function baseRuntime(service: string): Pick<Runtime, "clock" | "random" | "store" | "queue" | "log"> {
  return {
    clock: { now: Date.now, sleep },
    random: Math.random,
    store: new DynamoStore(new DynamoDBClient({ ...CLIENT_TIMEOUTS }), variable("ROLLCALL_TABLE")),
    queue: new SqsQueue(variable("ROLLCALL_QUEUE_URL")),
    log: powertoolsLog(service),
  };
}

/** It was validated at synth, by the same version of the code, and ships beside the bundle. */
export function readDeployment(): Deployment {
  const text = readFileSync(new URL(DEPLOYMENT_FILE, import.meta.url), "utf8");
  return {
    id: variable("ROLLCALL_DEPLOYMENT_ID"),
    installation: variable("ROLLCALL_INSTALLATION"),
    ...JSON.parse(text, (_, value) => (value?.[FROM_VARIABLE] ? variable(value[FROM_VARIABLE]) : value)),
  };
}
