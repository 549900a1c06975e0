import { MINUTE, SECOND } from "../../../lib/core/time.ts";
import { type Trial, timeOfDay } from "../trial.ts";

/** From a warning to the runner's deregistration. */
const REACTION = 5 * SECOND;
/** Without the listener, only the audit sees taints and finds a pod's instance. */
const AUDIT = MINUTE;
/** A lease to run out, or a lane to reopen, and a listener to be replaced. */
const RECOVERY = 2 * MINUTE;

/** Rule 10. */
export function watchWarnings(trial: Trial): void {
  const { github, cluster } = trial.world;
  github.onChange(({ kind, runner }) => {
    const pod = kind === "job-started" ? cluster.pod(runner.name) : undefined;
    const warnedAt = pod?.node?.warnedAt;
    if (!pod?.node || pod.foreign || warnedAt === undefined) return;
    // Allowance: a warning that is lost or late is not known, and a runner cannot be withdrawn while calls fail.
    if (trial.wasHinderedSince(warnedAt - RECOVERY, "running", "seeing", "hearing")) return;
    const patience = REACTION + (trial.setup.world.listener ? 0 : AUDIT);
    if (trial.now - Math.max(warnedAt, pod.createdAt) <= patience) return;
    const detail = `${pod.node.name} was warned at ${timeOfDay(warnedAt)}`;
    trial.violate("rule 10: job started on a warned node", pod.name, detail);
  });
}
