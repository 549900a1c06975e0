import type { SandboxPod } from "../../../lib/sandbox/cluster/ground-truth.ts";
import type { JobTruth } from "../../../lib/sandbox/github/types.ts";
import type { Trial } from "../trial.ts";

const MOST_RERUNS = 2;

/** Every job that a re-run takes up was lost with its node, or cancelled by fail-fast. */
export function watchReruns(trial: Trial): void {
  const { github, clusters } = trial.world;
  const pods = new Map<string | undefined, SandboxPod>();
  clusters.onChange((change) => {
    if (change.kind === "pod-created") pods.set(change.pod.name, change.pod);
  });

  let rowLostAt = 0;
  trial.onLossOf(/runner#/, () => {
    rowLostAt = trial.now;
  });

  const seenToStop = new Set<string | undefined>();
  trial.on("runner", (_, { name, pod }) => pod?.stop && seenToStop.add(name));

  const deserves = (job: JobTruth): boolean => {
    const { ends, runs, failFast } = trial.scripts.get(job) ?? {};
    const failedAtItsEnd = ends === "failure" && (job.completedAt ?? 0) - (job.startedAt ?? 0) === runs;
    const lost = pods.get(job.runnerName)?.node?.hit === true && !failedAtItsEnd;
    // Allowance: that a deleted pod had passed its own limit is known only to the table, and goes with it.
    const outgrew = ends === "oom" || trial.culprits.has(job.runnerName ?? "");
    const forgotten = outgrew && (job.startedAt ?? 0) < rowLostAt;
    // Allowance: if the functions are down until its emptied node has gone, nothing shows why its pod stopped.
    const unseen =
      outgrew && !seenToStop.has(job.runnerName) && trial.wasHinderedSince(job.startedAt ?? 0, "running");
    return lost || forgotten || unseen || (failFast === true && job.conclusion === "cancelled");
  };

  // A job's truth moves on to the next attempt with the request, so it is judged just before.
  const deserving = new Set<number>();
  trial.on("call", ({ operation, target }) => {
    if (operation !== "POST" || !target.includes("/rerun")) return;
    for (const job of github.jobs) if (job.status === "completed" && deserves(job)) deserving.add(job.id);
  });

  let seen = 0;
  const counts = new Map<number, number>();
  // Allowance: the count of a run's re-runs is in the table, and goes with it.
  trial.onLossOf(/^run#/, () => counts.clear());
  trial.on("effect", () => {
    for (const { runId, attempt, jobIds } of github.reruns.slice(seen)) {
      trial.fire("recovery rerun", `run ${runId}, attempt ${attempt}`);
      counts.set(runId, (counts.get(runId) ?? 0) + 1);
      if ((counts.get(runId) ?? 0) > MOST_RERUNS)
        trial.violate("re-run too often", `${runId}`, `attempt ${attempt}`);
      for (const id of jobIds.filter((each) => !deserving.has(each))) {
        trial.violate("re-run of a job that was not lost", `${id}`, `run ${runId}, attempt ${attempt}`);
      }
    }
    seen = github.reruns.length;
  });
}
