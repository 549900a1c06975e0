import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { iso, type Millis, SECOND } from "../../../lib/core/util/time.ts";
import { settleAll } from "../../../lib/runtime/settle.ts";
import type { Ec2Event } from "../../../lib/sandbox/cluster/ground-truth.ts";
import { ApiError } from "../../integration/support/control-plane-client.ts";
import type { KubeletNode } from "../../integration/support/kubelet.ts";
import type { Site } from "../live/site.ts";
import { onlineRunners, type Shortfall, shortfallDuring } from "./shortfall.ts";

export const LOSSES = 20;
/** Each loss takes a different one of the runners that were there before the first. */
export const MINIMUM = LOSSES;
/** EC2 gives 120 s. Less is harder for whoever acts on the warning, and the same for whoever does not. */
export const WARNING: Millis = 20 * SECOND;
/** The pods are stopped in good order just before the power goes, which tells any controller at once. */
const SHUTDOWN: Millis = 2 * SECOND;
const BETWEEN_WARNINGS: Millis = 2 * SECOND;
const BETWEEN_DRAINS: Millis = SECOND;

interface Victim {
  runner: string;
  node: KubeletNode;
}

/** They overlap. Nothing in the cluster acts on a warning: a node that is drained at once is a drain. */
export function reclaims(site: Site, announce: (event: Ec2Event) => Promise<void>): Promise<Shortfall> {
  const chosen = victims(site);
  return shortfallDuring(site, MINIMUM, async () => {
    await settleAll(
      chosen.map(async ({ node }, index) => {
        await sleep(index * BETWEEN_WARNINGS);
        await Promise.all([announce(spotWarning(node)), reclaim(site, node)]);
      }),
    );
    await recovery(site, chosen);
  });
}

/** One at a time, each once the pool is whole again. */
export function drains(site: Site): Promise<Shortfall> {
  const chosen = victims(site);
  return shortfallDuring(site, MINIMUM, async () => {
    for (const victim of chosen) {
      await sleep(BETWEEN_DRAINS);
      await drain(site, victim.node);
      await recovery(site, [victim]);
    }
  });
}

function victims(site: Site): Victim[] {
  const chosen = onlineRunners(site).flatMap((runner) => {
    const node = site.kubelet.nodeOf(runner);
    return node ? [{ runner, node }] : [];
  });
  if (chosen.length < LOSSES) throw new Error(`Only ${chosen.length} runners are online on a live node`);
  return chosen.slice(0, LOSSES);
}

async function recovery(site: Site, lost: readonly Victim[]): Promise<void> {
  await site.until("the lost runners to be replaced", () => {
    const online = onlineRunners(site);
    return online.length >= MINIMUM && !lost.some(({ runner }) => online.includes(runner));
  });
}

async function reclaim(site: Site, node: KubeletNode): Promise<void> {
  await Promise.all([sleep(WARNING), sleep(WARNING - SHUTDOWN).then(() => drain(site, node))]);
  site.kubelet.powerOff(node.name);
  await site.plane.admin.client.send("DELETE", `/api/v1/nodes/${node.name}`);
}

async function drain({ plane, pods }: Site, node: KubeletNode): Promise<void> {
  const { client } = plane.admin;
  await client.send("PATCH", `/api/v1/nodes/${node.name}`, { spec: { unschedulable: true } });
  for (const { metadata } of [...pods.present.values()].filter(({ spec }) => spec.nodeName === node.name)) {
    const { namespace, name } = metadata;
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } };
    try {
      await client.send("POST", `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction);
    } catch (error) {
      // Its controller may just have deleted it.
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    }
  }
}

function spotWarning({ instanceId }: KubeletNode): Ec2Event {
  return {
    version: "0",
    id: randomUUID(),
    account: "000000000000",
    region: "us-east-1",
    time: iso(Date.now()),
    source: "aws.ec2",
    "detail-type": "EC2 Spot Instance Interruption Warning",
    resources: [`arn:aws:ec2:us-east-1a:instance/${instanceId}`],
    detail: { "instance-id": instanceId, "instance-action": "terminate" },
  };
}
