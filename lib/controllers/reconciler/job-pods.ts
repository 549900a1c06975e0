import { jobPodSelector } from "../../clients/kubernetes/objects.ts";
import { shieldMarks } from "../../clients/kubernetes/shield.ts";
import { jobPodShield, needsShield } from "../../core/lifecycle/job-pods.ts";
import type { JobPods } from "../../core/model/pod.ts";
import type { Runner } from "../../core/model/runner.ts";
import { amendJobPods } from "../../core/observed/job-pods.ts";
import type { Pod } from "../../core/observed/kubernetes-objects.ts";
import { nodeFacts } from "../../core/observed/node-facts.ts";
import { jobPodObservations } from "../../ledger/facts/job-pod-observations.ts";
import { withObservation } from "../../ledger/facts/observe.ts";
import type { Pass, Row } from "./pass.ts";

function amended(runner: Runner, changes: Partial<JobPods>): Runner {
  return { ...runner, jobPods: runner.jobPods && { ...runner.jobPods, ...changes } };
}

/** Records how the runner's job pods stand, and shields those that lack it. */
export async function readJobPods(pass: Pass, seen: Row): Promise<void> {
  const { name, target } = seen;
  const at = pass.now();
  const pods = await pass.cluster(target, (cluster) =>
    cluster.listPods(target.namespace, jobPodSelector(name)),
  );
  const observations = await jobPodObservations(seen, { pods, at }, async (node) =>
    nodeFacts(await pass.cluster(target, (cluster) => cluster.readNode(node)), at),
  );
  const row = await pass.observe(seen, ...observations);
  if (!row) return;

  const exposed = new Set(
    row.jobPods?.known.filter((each) => needsShield(each, row, at)).map((each) => each.name),
  );
  const shield = jobPodShield(row);
  const shielded: Pod[] = [];
  for (const { metadata } of pods.filter((pod) => exposed.has(pod.metadata.name))) {
    // Once it is shielded, its own marks cannot be told from ours.
    const marks = shieldMarks(shield.shielded ? { metadata } : {}, shield);
    const pod = await pass.cluster(target, (cluster) =>
      cluster.patchPod(target.namespace, metadata.name, marks),
    );
    if (pod) shielded.push(pod);
  }
  await pass.merge(row, (runner) =>
    amendJobPods(
      shielded.reduce(
        (next, pod) => withObservation(next, { of: "job-pod", pod, at }),
        amended(runner, { readAt: pass.now() }),
      ),
      (each) => (exposed.has(each.name) ? { ...each, shieldSent: { ...shield, at } } : each),
    ),
  );
}

export async function deleteJobPods(pass: Pass, row: Row): Promise<void> {
  const { name, target, jobPods } = row;
  const kinds = [...(jobPods?.mode === "kubernetes" ? (["jobs"] as const) : []), "pods", "secrets"] as const;
  for (const kind of kinds)
    await pass.cluster(target, (cluster) => cluster.deleteAll(kind, target.namespace, jobPodSelector(name)));
  await pass.merge(row, (runner) => amended(runner, { deletedAt: pass.now() }));
}
