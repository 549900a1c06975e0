import { amendJobPods, type JobPods, jobPodShield, needsShield } from "../../core/observed/job-pods.ts";
import type { Pod } from "../../core/observed/kubernetes-objects.ts";
import { nodeFacts } from "../../core/observed/node-facts.ts";
import type { Runner } from "../../core/model/runner.ts";
import { jobPodSightings } from "../../ledger/facts/job-pod-observations.ts";
import { withSighting } from "../../ledger/facts/observe.ts";
import { jobPodSelector } from "../../clients/kubernetes/objects.ts";
import { shieldMarks } from "../../clients/kubernetes/shield.ts";
import type { Pass, Row } from "./pass.ts";

function amended(runner: Runner, changes: Partial<JobPods>): Runner {
  return { ...runner, jobPods: runner.jobPods && { ...runner.jobPods, ...changes } };
}

/** Records how the runner's job pods stand, and shields those that lack it. */
export async function readJobPods(pass: Pass, seen: Row): Promise<void> {
  const { name, home } = seen;
  const at = pass.now();
  const pods = await pass.cluster(home, (cluster) => cluster.listPods(home.namespace, jobPodSelector(name)));
  const sightings = await jobPodSightings(seen, { pods, at }, async (node) =>
    nodeFacts(await pass.cluster(home, (cluster) => cluster.readNode(node)), at),
  );
  const row = await pass.observe(seen, ...sightings);
  if (!row) return;

  const exposed = new Set(
    row.jobPods?.known.filter((each) => needsShield(each, row, at)).map((each) => each.name),
  );
  const shield = jobPodShield(row);
  const shielded: Pod[] = [];
  for (const { metadata } of pods.filter((pod) => exposed.has(pod.metadata.name))) {
    // Once it is shielded, its own marks cannot be told from ours.
    const marks = shieldMarks(shield.shielded ? { metadata } : {}, shield);
    const pod = await pass.cluster(home, (cluster) => cluster.patchPod(home.namespace, metadata.name, marks));
    if (pod) shielded.push(pod);
  }
  await pass.note(row, (runner) =>
    amendJobPods(
      shielded.reduce(
        (next, pod) => withSighting(next, { of: "job-pod", pod, at }),
        amended(runner, { readAt: pass.now() }),
      ),
      (each) => (exposed.has(each.name) ? { ...each, shieldSent: { ...shield, at } } : each),
    ),
  );
}

export async function sweepJobPods(pass: Pass, row: Row): Promise<void> {
  const { name, home, jobPods } = row;
  const kinds = [...(jobPods?.mode === "kubernetes" ? (["jobs"] as const) : []), "pods", "secrets"] as const;
  for (const kind of kinds)
    await pass.cluster(home, (cluster) => cluster.deleteAll(kind, home.namespace, jobPodSelector(name)));
  await pass.note(row, (runner) => amended(runner, { sweptAt: pass.now() }));
}
