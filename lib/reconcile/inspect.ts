import { templateOf } from "../core/fallback.ts";
import { nodeFacts } from "../core/node-facts.ts";
import type { Pool } from "../core/pool.ts";
import { type Sighting, withSighting } from "../facts/observe.ts";
import { shieldMarks } from "../kubernetes/shield.ts";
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

/** The patch is answered with the pod, which is as good as a read. */
export async function shield(pass: Pass, pool: Pool, row: Row, shielded: boolean): Promise<void> {
  const at = pass.now();
  const marks = shieldMarks(templateOf(pool, row), shielded);
  const pod = await pass.cluster(row.home, (cluster) =>
    cluster.patchPod(row.home.namespace, row.name, marks),
  );
  await pass.note(row, (runner) => ({
    ...withSighting(runner, { of: "pod", pod, at }),
    shieldSent: { shielded, at },
  }));
}
