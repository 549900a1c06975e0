import * as z from "zod/mini";
import { type CallOptions, type GitHubClient, read } from "../clients/github/client.ts";
import type { Reply } from "../clients/github/http.ts";
import { jobSchema, observationOf, repositorySchema } from "../clients/github/job-payload.ts";
import { GONE } from "../clients/github/jobs.ts";
import { ownerAndRepo } from "../clients/github/scope-routes.ts";
import type { JobObservation } from "../core/model/job.ts";
import type { Pool } from "../core/model/pool.ts";
import { isInScope, ownerOf, scopeOf } from "../core/model/scope.ts";
import type { Millis } from "../core/util/time.ts";
import { viewPartition } from "../ledger/partition.ts";
import { TransientError } from "../runtime/transient-error.ts";
import type { Inspector } from "./inspector.ts";

const OPTIONS: CallOptions = { priority: "upkeep", expect: GONE };

const id = z.int().check(z.positive());
export const jobAddressSchema = z.object({
  origin: z.string().check(z.maxLength(300)),
  // A part that is only dots would lead out of the route.
  repository: z.string().check(z.regex(/^(?!\.+\/)[\w.-]{1,100}\/(?!\.+$)[\w.-]{1,100}$/)),
  runId: id,
  attempt: z.optional(id),
  jobId: z.optional(id),
});

/** A job, or with no `jobId` the jobs of a run. */
export type JobAddress = z.infer<typeof jobAddressSchema>;

export type JobAnswer =
  | { kind: "found"; jobs: JobObservation[] }
  | { kind: "out-of-scope" }
  | { kind: "unanswered"; reason: string };

const NOT_SHOWN: JobAnswer = {
  kind: "unanswered",
  reason: "it has no such job or run, or Rollcall's App or token may not see the repository",
};

/** Asks GitHub only through a configured scope that the repository is in. */
export async function job(inspector: Inspector, input: JobAddress): Promise<JobAnswer> {
  const { data: address } = jobAddressSchema.safeParse(input);
  if (!address) throw new Error("The job inspection needs an origin, a repository and a run's id.");
  const { pools } = inspector.runtime.deployment;
  const enterprises = pools.filter(({ target }) => {
    const { kind, origin } = scopeOf(target.scope);
    return kind === "enterprise" && origin === address.origin;
  });
  const pool =
    pools.find(({ target }) => isInScope(address, target.scope)) ??
    (await hasServed(inspector, enterprises, address));
  if (!pool && enterprises.length === 0) return { kind: "out-of-scope" };
  if (!pool)
    return {
      kind: "unanswered",
      reason: `${ownerOf(address.repository)} is not known to be in the enterprise`,
    };
  try {
    return await ask(inspector.connections.github(pool.target.scope), address, inspector.runtime.clock.now());
  } catch (error) {
    if (!(error instanceof TransientError)) throw error;
    return { kind: "unanswered", reason: error.message };
  }
}

/** An enterprise's token may see much else, so an organisation counts as its own only by a job in the ledger. */
async function hasServed(
  { ledger }: Inspector,
  pools: readonly Pool[],
  { repository }: JobAddress,
): Promise<Pool | undefined> {
  for (const pool of pools) {
    const { jobs, runners } = await viewPartition(ledger, pool.name);
    const known = [...jobs.values(), ...[...runners.values()].flatMap((runner) => runner.job ?? [])];
    if (known.some((each) => ownerOf(each.repository) === ownerOf(repository))) return pool;
  }
  return undefined;
}

async function ask(github: GitHubClient, address: JobAddress, now: Millis): Promise<JobAnswer> {
  const reply = await github.call("GET /repos/{owner}/{repo}", ownerAndRepo(address.repository), OPTIONS);
  if (reply.status !== 200) return NOT_SHOWN;
  const repository = read(reply, repositorySchema);
  // One that was given to another owner redirects.
  if (ownerOf(repository.full_name) !== ownerOf(address.repository)) return { kind: "out-of-scope" };
  const jobs = await jobsAt(github, { ...address, repository: repository.full_name });
  if (!jobs) return NOT_SHOWN;
  const { kind, origin, name } = github.scope;
  const whereabouts = { origin, ...(kind === "enterprise" && { enterprise: name }) };
  return {
    kind: "found",
    jobs: jobs.map((each) => ({ ...observationOf(each, repository, now), ...whereabouts })),
  };
}

type Payload = z.infer<typeof jobSchema>;

async function jobsAt(
  github: GitHubClient,
  { repository, runId, attempt, jobId }: JobAddress,
): Promise<Payload[] | undefined> {
  const path = ownerAndRepo(repository);
  if (jobId !== undefined) {
    const route = "GET /repos/{owner}/{repo}/actions/jobs/{job_id}";
    const reply = await github.call(route, { ...path, job_id: jobId }, OPTIONS);
    return reply.status === 200 ? [read(reply, jobSchema)] : undefined;
  }
  let shown = true;
  const items = (reply: Reply): Payload[] => {
    shown = reply.status === 200;
    return shown ? read(reply, z.object({ jobs: z.array(jobSchema) })).jobs : [];
  };
  const route =
    attempt === undefined
      ? "GET /repos/{owner}/{repo}/actions/runs/{run_id}/jobs"
      : "GET /repos/{owner}/{repo}/actions/runs/{run_id}/attempts/{attempt_number}/jobs";
  const parameters = { ...path, run_id: runId, ...(attempt && { attempt_number: attempt }) };
  const jobs = await github.pages({ route, parameters, items, ...OPTIONS });
  return shown ? jobs : undefined;
}
