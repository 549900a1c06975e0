import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Coordinates } from "../../../lib/clients/aws/settings.ts";
import { COORDINATES_DESCRIPTION } from "../../../lib/clients/aws/settings.ts";
import { inspect } from "../../../lib/diagnostics/inspect.ts";
import type { Inspector } from "../../../lib/diagnostics/inspector.ts";
import { AWS } from "../live/latency.ts";
import type { Fleet } from "./fleet.ts";

const COORDINATES: Coordinates = {
  name: "rollcall",
  table: "ledger",
  queueUrl: "wakes",
  auditFunction: "audit",
  appSecret: "app",
};

const STACKS = `<DescribeStacksResponse><DescribeStacksResult><Stacks><member><Outputs><member>
<Description>${COORDINATES_DESCRIPTION}</Description><OutputValue>${JSON.stringify(COORDINATES)}</OutputValue>
</member></Outputs></member></Stacks></DescribeStacksResult></DescribeStacksResponse>`;

/** CloudFormation, DynamoDB and Lambda, as far as the commands that only read use them. */
export async function serveStack(fleet: Fleet): Promise<{ endpoint: string; close(): void }> {
  const server = createServer(async (request, response) => {
    const [body] = await Promise.all([answer(fleet, request), sleep(AWS)]);
    response.end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close(),
  };
}

async function answer({ table, deployment, queued }: Fleet, request: IncomingMessage): Promise<string> {
  const body = await text(request);
  if (body.includes("Action=DescribeStacks")) return STACKS;
  const input = JSON.parse(body);
  const operation = request.headers["x-amz-target"]?.toString().split(".")[1];
  if (operation === "GetItem" || operation === "Query") return JSON.stringify(await table[operation](input));
  if (input.inspect === "job") return JSON.stringify({ kind: "found", jobs: [queued] });
  // An overview needs only the configuration.
  return JSON.stringify(await inspect({ runtime: { deployment } } as Inspector, input));
}
