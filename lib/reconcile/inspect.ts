import { nodeFacts } from "../core/node-facts.ts";
import type { Sighting } from "../facts/observe.ts";
import type { Pass, Row } from "./pass.ts";

export async function readPod(pass: Pass, row: Row): Promise<void> {
  const at = pass.now();
  const pod = await pass.cluster(row.home, (cluster) => cluster.readPod(row.home.namespace, row.name));
  const sightings: Sighting[] = [{ of: "pod", pod, at }];
  const nodeName = row.node ? undefined : pod?.spec.nodeName;
  try {
    // The node may be gone by the next audit, and with it the instance id that a notice is matched by.
    if (nodeName) {
      const node = await pass.cluster(row.home, (cluster) => cluster.readNode(nodeName));
      sightings.push({ of: "node", node: nodeFacts(node, at), at });
    }
  } finally {
    await pass.observe(row, ...sightings);
  }
}

export async function readRegistration(pass: Pass, row: Row): Promise<void> {
  const at = pass.now();
  const registration = await pass.source(row.home, (source) => source.find(row.name, row.registration?.id));
  await pass.observe(row, { of: "registration", registration, at });
}
