import type { NodeFacts } from "../../core/model/node.ts";
import type { Runner } from "../../core/model/runner.ts";
import { isAtWork, withJobPod } from "../../core/observed/job-pods.ts";
import type { Pod } from "../../core/observed/kubernetes-objects.ts";
import type { Millis } from "../../core/util/time.ts";
import type { Observation } from "./observe.ts";

/** What a listing of all the runner's job pods tells, with the nodes that they are or were on. */
export async function jobPodObservations(
  runner: Runner,
  { pods, at }: { pods: readonly Pod[]; at: Millis },
  readNode: (name: string) => Promise<NodeFacts | undefined>,
): Promise<Observation[]> {
  const known = pods.reduce((row, pod) => withJobPod(row, pod, at), runner).jobPods?.known ?? [];
  const observations: Observation[] = [
    ...pods.map((pod): Observation => ({ of: "job-pod", pod, at })),
    ...known
      .filter(({ name }) => !pods.some(({ metadata }) => metadata.name === name))
      .map(({ name }): Observation => ({ of: "missing-job-pod", name, at })),
  ];
  if (runner.jobPods?.deletedAt !== undefined) return observations;
  for (const name of new Set(known.filter(isAtWork).flatMap(({ pod }) => pod.node ?? []))) {
    const node = await readNode(name);
    if (node) observations.push({ of: "job-node", name, node, at });
  }
  return observations;
}
