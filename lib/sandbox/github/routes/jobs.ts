import { basename } from "node:path/posix";
import type { HttpResponse } from "../../../runtime/runtime.ts";
import { annotationBody, jobFields, runBody } from "../bodies/job.ts";
import { fullRepositoryBody } from "../bodies/repository.ts";
import { type Call, notFound, paged, type Route, refusal, reply } from "../http.ts";
import type { Jobs } from "../jobs.ts";
import type { Repositories } from "../repositories.ts";
import type { Reruns } from "../reruns.ts";
import type { Repository } from "../run.ts";
import { type Job, latestJobs, type Run, runStatus } from "../run.ts";
import type { World } from "../world.ts";

const MOST_FILTERED_RUNS = 1000;
const FINAL_STATUSES: readonly string[] = ["completed", "success", "failure", "cancelled"];

type Answer<Subject> = (subject: Subject, call: Call) => HttpResponse;

export function jobRoutes(world: World, repositories: Repositories, jobs: Jobs, reruns: Reruns): Route[] {
  const jobBody = (job: Job): string =>
    JSON.stringify({ ...jobFields(job), ...(job.held && { status: world.quirks.heldJobStatus }) });
  const runsPage = (url: URL, runs: Run[]): HttpResponse =>
    paged(url, "workflow_runs", newestRuns(runs, url), (run) => runBody(run));

  const route = (method: Route["method"], path: string, answer: Answer<Repository>): Route => ({
    method,
    path: `/repos/{org}/{repo}${path}`,
    credential: "token",
    ...(method === "POST" && { needs: "actions-write" }),
    answer: (call) => {
      const repository = repositories.named(`${call.params.org}/${call.params.repo}`);
      return repository ? answer(repository, call) : notFound();
    },
  });

  const runRoute = (method: Route["method"], path: string, answer: Answer<Run>): Route =>
    route(method, `/actions/runs/{id}${path}`, (repository, call) => {
      const run = jobs.run(Number(call.params.id));
      return run?.repository === repository ? answer(run, call) : notFound();
    });

  const jobRoute = (method: Route["method"], path: string, answer: Answer<Job>): Route =>
    route(method, path, (repository, call) => {
      const job = jobs.job(Number(call.params.id));
      return job?.run.repository === repository ? answer(job, call) : notFound();
    });

  return [
    route("GET", "", (repository) => reply(200, fullRepositoryBody(repository))),
    route("GET", "/actions/runs", (repository, { url }) => {
      const anyAge = FINAL_STATUSES.includes(url.searchParams.get("status") ?? "completed");
      return runsPage(url, anyAge ? repository.runs : [...repository.openRuns]);
    }),
    route("GET", "/actions/workflows/{id}/runs", (repository, { params, url }) => {
      const workflow = [...repository.workflows.values()].find(
        ({ id, path }) => String(id) === params.id || basename(path) === params.id,
      );
      if (!workflow) return notFound();
      const branch = url.searchParams.get("branch");
      return runsPage(url, branch === null ? workflow.runs : (workflow.runsByBranch.get(branch) ?? []));
    }),
    runRoute("GET", "", (run) => reply(200, runBody(run))),
    runRoute("GET", "/jobs", (run, { url }) =>
      paged(url, "jobs", url.searchParams.get("filter") === "all" ? run.jobs : latestJobs(run), jobBody),
    ),
    runRoute("GET", "/attempts/{attempt}/jobs", (run, { params, url }) => {
      const found = run.jobs.filter(({ attempt }) => attempt === Number(params.attempt));
      return found.length > 0 ? paged(url, "jobs", found, jobBody) : notFound();
    }),
    runRoute("POST", "/rerun-failed-jobs", (run) => grantedUnless(reruns.failedJobs(run, "app"))),
    jobRoute("GET", "/actions/jobs/{id}", (job) => reply(200, jobBody(job))),
    jobRoute("POST", "/actions/jobs/{id}/rerun", (job) => grantedUnless(reruns.oneJob(job))),
    {
      ...jobRoute("GET", "/check-runs/{id}/annotations", (job) =>
        reply(
          200,
          JSON.stringify([
            ...(job.warnings ?? []).map((message) => annotationBody(job, message, "warning")),
            ...job.annotations.map((message) => annotationBody(job, message)),
          ]),
        ),
      ),
      needs: "checks-read",
    },
  ];
}

function grantedUnless(objection: string | undefined): HttpResponse {
  return objection === undefined ? reply(201, "{}") : refusal(403, objection);
}

function newestRuns(runs: Run[], { searchParams }: URL): Run[] {
  const status = searchParams.get("status");
  const branch = searchParams.get("branch");
  if (status === null && branch === null) return runs.toReversed();
  return runs
    .filter(
      (run) => (branch === null || run.branch === branch) && (status === null || hasStatus(run, status)),
    )
    .slice(-MOST_FILTERED_RUNS)
    .reverse();
}

function hasStatus(run: Run, status: string): boolean {
  return runStatus(run) === status || (runStatus(run) === "completed" && run.conclusion === status);
}
