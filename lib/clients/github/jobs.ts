import * as z from "zod/mini";
import type { AnyJobRef, JobObservation, JobRef } from "../../core/model/job.ts";
import { ownerOf } from "../../core/model/scope.ts";
import type { Millis } from "../../core/util/time.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import type { Priority } from "./budget/budget.ts";
import { type GitHubClient, read } from "./client.ts";
import type { Reply } from "./http.ts";
import { jobSchema, observationOf, repositorySchema } from "./job-payload.ts";
import { ownerAndRepo } from "./scope-routes.ts";

/** The repository or the run is gone, or blocked. */
export const GONE = [404, 410, 451];
export const NOT_PERMITTED = /not accessible by (integration|personal access token)/i;

const RUN_JOBS = "GET /repos/{owner}/{repo}/actions/runs/{run_id}/jobs";

const runSchema = z.object({ id: z.int(), repository: repositorySchema });
const runsSchema = z.object({ workflow_runs: z.array(runSchema) });
const jobsSchema = z.object({ jobs: z.array(jobSchema) });

export type Run = z.infer<typeof runSchema>;

/** Undefined if GitHub does not show the job. */
export async function readJob(
  github: GitHubClient,
  { id, repository }: JobRef,
  priority: Priority,
  now: Millis,
): Promise<JobObservation | undefined> {
  const route = "GET /repos/{owner}/{repo}/actions/jobs/{job_id}";
  const reply = await github.call(
    route,
    { ...ownerAndRepo(repository), job_id: id },
    { priority, expect: GONE },
  );
  return reply.status === 200 ? bareObservation(read(reply, jobSchema), repository, now) : undefined;
}

/** The job of a run that a runner has had, in any attempt. Undefined if GitHub shows none, or may not be asked. */
export async function findJobOf(
  github: GitHubClient,
  { repository, runId }: AnyJobRef,
  runner: string | undefined,
  priority: Priority,
  now: Millis,
): Promise<JobObservation | undefined> {
  const jobs = await github.pages({
    route: RUN_JOBS,
    parameters: { ...ownerAndRepo(repository), run_id: runId, filter: "all" },
    items: jobsIn,
    priority,
    expect: [403, ...GONE],
  });
  // A re-run copies the jobs that passed, runner and all, so the earliest attempt has the original.
  const [job] = jobs.filter((each) => each.runner_name === runner).sort((a, b) => a.id - b.id);
  return job && bareObservation(job, repository, now);
}

/** The answer does not say whether the repository is public, so it must not bring the job into a pool. */
function bareObservation(job: z.infer<typeof jobSchema>, repository: string, now: Millis): JobObservation {
  return { ...observationOf(job, { full_name: repository, private: false }, now), labels: [] };
}

function jobsIn(reply: Reply): z.infer<typeof jobSchema>[] {
  return reply.status === 200 ? read(reply, jobsSchema).jobs : [];
}

export function listRuns(
  github: GitHubClient,
  repository: string,
  status: "queued" | "in_progress",
  priority: Priority,
): Promise<Run[]> {
  const items = (reply: Reply): Run[] => {
    // Any other 403 is about the repository, such as one that is disabled, and no job runs there.
    if (NOT_PERMITTED.test(reply.message)) {
      throw new TransientError("github-refused", `the App or token may not read Actions in ${repository}`);
    }
    const runs = reply.status === 200 ? read(reply, runsSchema).workflow_runs : [];
    // A repository that was given to another owner redirects, and has left the scope.
    return runs.filter((run) => ownerOf(run.repository.full_name) === ownerOf(repository));
  };
  const route = "GET /repos/{owner}/{repo}/actions/runs";
  return github.pages({
    route,
    parameters: { ...ownerAndRepo(repository), status },
    items,
    priority,
    expect: [403, ...GONE],
  });
}

export async function listJobs(
  github: GitHubClient,
  { id, repository }: Run,
  priority: Priority,
  now: Millis,
): Promise<JobObservation[]> {
  const jobs = await github.pages({
    route: RUN_JOBS,
    parameters: { ...ownerAndRepo(repository.full_name), run_id: id },
    items: jobsIn,
    priority,
    expect: GONE,
  });
  const { kind, origin, name } = github.scope;
  const whereabouts = { origin, ...(kind === "enterprise" && { enterprise: name }) };
  return jobs.map((job) => ({ ...observationOf(job, repository, now), ...whereabouts }));
}
