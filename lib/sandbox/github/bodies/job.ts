import { type Job, type Run, runStatus } from "../run.ts";
import type { JobStatus } from "../types.ts";
import { links, stamp, withRaw } from "./common.ts";
import { repositoryBody } from "./repository.ts";

/** The job as it was when it had `status`, so that an old webhook can be rendered again. */
export function jobFields(job: Job, status: JobStatus = job.status): object {
  const { run } = job;
  const { api } = addresses(run);
  const ended = status === "completed" ? job : undefined;
  const started = status === "in_progress" ? job : ended;
  return {
    id: job.id,
    node_id: `CR_${job.id}`,
    run_id: run.id,
    run_attempt: job.attempt,
    name: job.name,
    workflow_name: run.workflow.name,
    head_branch: run.branch,
    head_sha: headSha(run),
    labels: job.labels,
    status,
    conclusion: ended?.conclusion ?? null,
    created_at: stamp(job.createdAt),
    // GitHub sets this before the job has started, too.
    started_at: stamp(started?.startedAt ?? job.createdAt),
    completed_at: ended?.completedAt === undefined ? null : stamp(ended.completedAt),
    runner_id: started?.runnerId ?? null,
    runner_name: started?.runnerName ?? null,
    runner_group_id: started?.runnerGroup?.id ?? null,
    runner_group_name: started?.runnerGroup?.name ?? null,
    steps: (ended?.steps ?? []).map((conclusion, at) => ({
      name: `Step ${at + 1}`,
      number: at + 1,
      status: "completed",
      conclusion,
    })),
    url: `${api}/actions/jobs/${job.id}`,
    run_url: `${api}/actions/runs/${run.id}`,
    check_run_url: `${api}/check-runs/${job.id}`,
    html_url: jobUrl(job),
  };
}

export function runBody(run: Run): string {
  const { api, web } = addresses(run);
  const url = `${api}/actions/runs/${run.id}`;
  const status = runStatus(run);
  const repository = repositoryBody(run.repository);
  const fields = {
    id: run.id,
    node_id: `WFR_${run.id}`,
    name: run.workflow.name,
    display_title: run.workflow.name,
    run_number: run.number,
    run_attempt: run.attempt,
    event: run.event,
    status,
    conclusion: status === "completed" ? run.conclusion : null,
    head_branch: run.branch,
    head_sha: headSha(run),
    head_commit: null,
    pull_requests: [],
    workflow_id: run.workflow.id,
    path: run.workflow.path,
    created_at: stamp(run.createdAt),
    updated_at: stamp(run.updatedAt),
    url,
    html_url: `${web}/actions/runs/${run.id}`,
    check_suite_url: `${api}/check-suites/${run.id}`,
    workflow_url: `${api}/actions/workflows/${run.workflow.id}`,
    ...links(url, "jobs logs cancel rerun artifacts"),
  };
  return withRaw(fields, { repository, head_repository: repository });
}

export function annotationBody({ run }: Job, message: string, level = "failure"): object {
  return {
    path: ".github",
    blob_href: `${addresses(run).web}/blob/${headSha(run)}/.github`,
    start_line: 1,
    end_line: 1,
    start_column: null,
    end_column: null,
    annotation_level: level,
    title: "",
    message,
    raw_details: "",
  };
}

export function jobUrl({ run, id }: Job): string {
  return `${addresses(run).web}/actions/runs/${run.id}/job/${id}`;
}

function addresses(run: Run): { api: string; web: string } {
  const { site } = run.repository;
  const fullName = `${site.organisation}/${run.repository.name}`;
  return { api: `${site.api}/repos/${fullName}`, web: `${site.web}/${fullName}` };
}

function headSha(run: Run): string {
  return String(run.id).padStart(40, "a");
}
