import * as z from "zod/mini";
import type { JobRef } from "../../core/model/job.ts";
import { timeOf } from "../../core/observed/kubernetes-objects.ts";
import type { FailedJob, StepOutcome, WorkflowRun } from "../../core/reruns/rerun.ts";
import { settleAll } from "../../runtime/settle.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import { type GitHubClient, read } from "./client.ts";
import type { Reply } from "./http.ts";
import { GONE, NOT_PERMITTED } from "./jobs.ts";
import { ownerAndRepo } from "./scope-routes.ts";

const UPKEEP = { priority: "upkeep" } as const;
const PASSED = ["success", "skipped", "neutral"];
const HARMLESS_LEVELS = ["notice", "warning"];

const text = z.nullish(z.string());
const runSchema = z.object({
  id: z.int(),
  run_attempt: z.int(),
  workflow_id: z.int(),
  status: text,
  conclusion: text,
  name: text,
  path: z.string(),
  head_branch: text,
});
const runsSchema = z.object({ workflow_runs: z.array(z.object({ id: z.int() })) });
const stepSchema = z.object({ status: text, conclusion: text });
const jobsSchema = z.object({
  jobs: z.array(
    z.object({
      id: z.int(),
      conclusion: text,
      completed_at: text,
      check_run_url: z.string(),
      steps: z.nullish(z.array(stepSchema)),
    }),
  ),
});
const annotationsSchema = z.array(z.object({ message: text, annotation_level: text }));

export type RerunAnswer = { kind: "accepted" | "not-yet" } | { kind: "refused"; detail: string };

function requirePermission({ message }: Reply, permission: string): void {
  if (NOT_PERMITTED.test(message))
    throw new TransientError("github-refused", `give the App the permission ${permission}`);
}

function outcomeOf({ status, conclusion }: z.infer<typeof stepSchema>): StepOutcome {
  if (conclusion === "failure") return "failed";
  return conclusion === "cancelled" || status === "in_progress" ? "stopped" : "other";
}

/** The calls that a re-run takes. Each is about the run attempt of the job that it is given. */
export class Runs {
  constructor(private readonly github: GitHubClient) {}

  /** The run as it is now, which may be at a later attempt. */
  async read({ repository, runId }: JobRef): Promise<WorkflowRun | undefined> {
    const route = "GET /repos/{owner}/{repo}/actions/runs/{run_id}";
    const reply = await this.github.call(
      route,
      { ...ownerAndRepo(repository), run_id: runId },
      { ...UPKEEP, expect: GONE },
    );
    if (reply.status >= 400) return undefined;
    const run = read(reply, runSchema);
    const file = run.path.split("@")[0]?.split("/").at(-1);
    return {
      id: run.id,
      attempt: run.run_attempt,
      ended: run.status === "completed",
      cancelled: run.conclusion === "cancelled",
      workflowId: run.workflow_id,
      names: [run.name, file].filter((name) => typeof name === "string"),
      branch: run.head_branch ?? undefined,
    };
  }

  async hasNewer({ repository }: JobRef, { id, workflowId, branch }: WorkflowRun): Promise<boolean> {
    const reply = await this.github.call(
      "GET /repos/{owner}/{repo}/actions/workflows/{workflow_id}/runs",
      { ...ownerAndRepo(repository), workflow_id: workflowId, branch, per_page: 1 },
      { ...UPKEEP, expect: GONE },
    );
    return reply.status < 400 && read(reply, runsSchema).workflow_runs.some((run) => run.id > id);
  }

  async failedJobs({ repository, runId, attempt }: JobRef): Promise<FailedJob[]> {
    const jobs = await this.github.pages({
      route: "GET /repos/{owner}/{repo}/actions/runs/{run_id}/attempts/{attempt_number}/jobs",
      parameters: { ...ownerAndRepo(repository), run_id: runId, attempt_number: attempt },
      items: (reply) => (reply.status === 200 ? read(reply, jobsSchema).jobs : []),
      expect: GONE,
      ...UPKEEP,
    });
    const reads = jobs
      .filter(({ conclusion }) => !PASSED.includes(conclusion ?? ""))
      .map(async ({ id, conclusion, completed_at, check_run_url, steps }) => ({
        id,
        cancelled: conclusion === "cancelled",
        completedAt: timeOf(completed_at),
        steps: (steps ?? []).map(outcomeOf),
        ...(await this.annotations(repository, check_run_url)),
      }));
    await settleAll(reads);
    return Promise.all(reads);
  }

  /** All the failed and cancelled jobs, or the one that is given. */
  async rerun({ repository, runId }: JobRef, jobId: number | undefined): Promise<RerunAnswer> {
    const options = { ...UPKEEP, expect: [403, 422, ...GONE] };
    const reply = await (jobId === undefined
      ? this.github.call(
          "POST /repos/{owner}/{repo}/actions/runs/{run_id}/rerun-failed-jobs",
          { ...ownerAndRepo(repository), run_id: runId },
          options,
        )
      : this.github.call(
          "POST /repos/{owner}/{repo}/actions/jobs/{job_id}/rerun",
          { ...ownerAndRepo(repository), job_id: jobId },
          options,
        ));
    requirePermission(reply, "Actions (write)");
    if (reply.status < 300) return { kind: "accepted" };
    return /already running/i.test(reply.message)
      ? { kind: "not-yet" }
      : { kind: "refused", detail: reply.message };
  }

  private async annotations(
    repository: string,
    checkRunUrl: string,
  ): Promise<Pick<FailedJob, "annotations" | "errors">> {
    const all = await this.github.pages({
      route: "GET /repos/{owner}/{repo}/check-runs/{check_run_id}/annotations",
      parameters: { ...ownerAndRepo(repository), check_run_id: checkRunUrl.split("/").at(-1) },
      items: (reply) => {
        requirePermission(reply, "Checks (read)");
        return reply.status === 200 ? read(reply, annotationsSchema) : [];
      },
      expect: [403, ...GONE],
      ...UPKEEP,
    });
    const joined = (some: typeof all): string => some.map(({ message }) => message).join("\n");
    const errors = all.filter(({ annotation_level }) => !HARMLESS_LEVELS.includes(annotation_level ?? ""));
    return { annotations: joined(all), errors: joined(errors) };
  }
}
