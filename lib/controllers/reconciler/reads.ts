import type { KubernetesEvent, Pod } from "../../core/observed/kubernetes-objects.ts";
import { nodeFacts } from "../../core/observed/node-facts.ts";
import type { Observation } from "../../ledger/facts/observe.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import type { Pass, Row } from "./pass.ts";

export async function readPod(pass: Pass, row: Row, withEvents = false): Promise<void> {
  const at = pass.now();
  const pod = await pass.cluster(row.target, (cluster) => cluster.readPod(row.target.namespace, row.name));
  const observations: Observation[] = [{ of: "pod", pod, at }];
  const nodeName = row.node ? undefined : pod?.spec.nodeName;
  try {
    if (withEvents && pod) observations.push({ of: "events", events: await readEvents(pass, row, pod), at });
    // The node may be gone by the next audit, and with it the instance id that a notice is matched by.
    if (nodeName) {
      const node = await pass.cluster(row.target, (cluster) => cluster.readNode(nodeName));
      observations.push({ of: "node", node: nodeFacts(node, at), at });
    }
  } finally {
    await pass.observe(row, ...observations);
  }
}

/** Undefined if it fails, which opens no circuit: a role from an earlier version lacks the right. */
async function readEvents(pass: Pass, row: Row, { metadata }: Pod): Promise<KubernetesEvent[] | undefined> {
  try {
    return await pass.cluster(row.target, (cluster) =>
      cluster.listEvents(row.target.namespace, row.name, metadata.uid ?? ""),
    );
  } catch (error) {
    if (!(error instanceof TransientError)) throw error;
    const fields = { pool: pass.owner.pool, runner: row.name, error: error.message };
    pass.services.runtime.log.info("Could not read a pod's Events, so it is judged without them", fields);
    return undefined;
  }
}

export async function readRegistration(pass: Pass, row: Row): Promise<void> {
  const at = pass.now();
  const registration = await pass.source(row.target, (source) => source.find(row.name, row.registration?.id));
  await pass.observe(row, { of: "registration", registration, at });
}

export async function checkVersion(pass: Pass, { target, template }: Row, version: string): Promise<void> {
  const deprecatedAt = await pass.source(target, (source) => source.deprecation(version));
  pass.memory.runnerVersion = { version, template, checkedAt: pass.now(), deprecatedAt };
}
