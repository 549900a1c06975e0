import type { HttpResponse } from "../../../runtime.ts";
import { jobFields, runBody } from "../bodies/job.ts";
import { type Call, notFound, paged, type Route, reply } from "../http.ts";
import { type Job, type Jobs, type Run, runStatus } from "../jobs.ts";
import type { Repositories, Repository } from "../repositories.ts";
import type { World } from "../world.ts";

const MOST_FILTERED_RUNS = 1000;
const FINAL_STATUSES: readonly string[] = ["completed", "success", "failure", "cancelled"];

export function jobRoutes({ site }: World, repositories: Repositories, jobs: Jobs): Route[] {
  const jobBody = (job: Job): string => JSON.stringify(jobFields(site, job));

  const route = (path: string, answer: (repository: Repository, call: Call) => HttpResponse): Route => ({
    method: "GET",
    path: `/repos/{org}/{repo}/actions${path}`,
    credential: "token",
    answer: (call) => {
      const repository = repositories.named(call.params.repo ?? "");
      return repository ? answer(repository, call) : notFound();
    },
  });

  const runRoute = (path: string, answer: (run: Run, url: URL) => HttpResponse): Route =>
    route(`/runs/{id}${path}`, (repository, { params, url }) => {
      const run = jobs.run(Number(params.id));
      return run?.repository === repository ? answer(run, url) : notFound();
    });

  return [
    route("/runs", (repository, { url }) =>
      paged(url, "workflow_runs", newestRuns(repository, url.searchParams.get("status")), (run) =>
        runBody(site, run),
      ),
    ),
    runRoute("", (run) => reply(200, runBody(site, run))),
    runRoute("/jobs", (run, url) => {
      const all = url.searchParams.get("filter") === "all";
      return paged(
        url,
        "jobs",
        all ? run.jobs : run.jobs.filter((job) => job.attempt === run.attempt),
        jobBody,
      );
    }),
    route("/jobs/{id}", (repository, { params }) => {
      const job = jobs.job(Number(params.id));
      return job?.run.repository === repository ? reply(200, jobBody(job)) : notFound();
    }),
  ];
}

function newestRuns(repository: Repository, status: string | null): Run[] {
  if (status === null) return repository.runs.toReversed();
  const candidates = FINAL_STATUSES.includes(status) ? repository.runs : [...repository.openRuns];
  return candidates
    .filter(
      (run) => runStatus(run) === status || (runStatus(run) === "completed" && run.conclusion === status),
    )
    .slice(-MOST_FILTERED_RUNS)
    .reverse();
}
