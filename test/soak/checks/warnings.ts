import { MINUTE, SECOND } from "../../../lib/core/util/time.ts";
import type { SandboxNode } from "../../../lib/sandbox/cluster/ground-truth.ts";
import { type Trial, timeOfDay } from "../trial.ts";

/** From a warning to the runner's deregistration. */
const REACTION = 5 * SECOND;
/** While the listener does not watch, only the audit sees taints and finds a pod's instance. */
const AUDIT = MINUTE;
/** A lease to run out, or a circuit to close, and a listener to be replaced. */
const RECOVERY = 2 * MINUTE;

/** Rule 10. */
export function watchWarnings(trial: Trial): void {
  const { github, clusters } = trial.world;
  const watched = new Map<SandboxNode, boolean>();
  clusters.each((cluster) =>
    cluster.onChange((change) => {
      if (change.kind === "node-hit" && !watched.has(change.node))
        watched.set(change.node, cluster.openWatches > 0);
    }),
  );
  github.onChange(({ kind, runner }) => {
    const pod = kind === "job-started" ? clusters.pod(runner.name) : undefined;
    const warnedAt = pod?.node?.warnedAt;
    if (!pod?.node || pod.foreign || warnedAt === undefined) return;
    // Allowance: a warning that is lost or late is not known, and a runner cannot be withdrawn while calls fail.
    if (trial.wasHinderedSince(warnedAt - RECOVERY, "running", "seeing", "hearing")) return;
    // Allowance: the listener stops while no pool has a pod, and is back within a minute of the next.
    const patience = REACTION + (watched.get(pod.node) ? 0 : AUDIT);
    // A pod that was waiting for a node can be put on one that has been warned since.
    const scheduled = pod.object.status.conditions?.find(({ type }) => type === "PodScheduled");
    const placedAt = Date.parse(scheduled?.lastTransitionTime ?? "") || pod.createdAt;
    if (trial.now - Math.max(warnedAt, placedAt) <= patience) return;
    const detail = `${pod.node.name} was warned at ${timeOfDay(warnedAt)}`;
    trial.violate("rule 10: job started on a warned node", pod.name, detail);
  });
}
