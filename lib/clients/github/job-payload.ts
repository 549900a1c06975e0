import * as z from "zod/mini";
import type { JobObservation, JobStatus } from "../../core/model/job.ts";
import { timeOf } from "../../core/observed/kubernetes-objects.ts";
import { oneLine } from "../../core/util/text.ts";
import type { Millis } from "../../core/util/time.ts";
import { keepsItsPath } from "../http/url-path.ts";

const text = z.nullish(z.string());

/** A job as both the webhook and the REST API give it. */
export const jobSchema = z.object({
  id: z.int(),
  run_id: z.int(),
  run_attempt: z.nullish(z.int()),
  name: z.string(),
  workflow_name: text,
  labels: z.array(z.string()),
  status: z.string(),
  conclusion: text,
  created_at: text,
  started_at: text,
  completed_at: text,
  runner_name: text,
});

export const repositorySchema = z.object({
  full_name: z.string().check(z.regex(/^[\w.-]{1,100}\/[\w.-]{1,100}$/), z.refine(keepsItsPath)),
  private: z.boolean(),
});

export const jobEventSchema = z.object({
  action: z.string(),
  workflow_job: jobSchema,
  repository: z.extend(repositorySchema, { html_url: text }),
  enterprise: z.nullish(z.object({ slug: text })),
});

export type JobEvent = z.infer<typeof jobEventSchema>;
export type Repository = z.infer<typeof repositorySchema>;

/** An event's action and its job's status can differ. The one that is further along is true. */
function statusOf(...words: (string | undefined)[]): JobStatus {
  if (words.includes("completed")) return "completed";
  if (words.includes("in_progress")) return "running";
  return words.every((word = "queued") => word === "queued" || word === "pending") ? "queued" : "waiting";
}

export function observationIn(event: JobEvent, origin: string, now: Millis): JobObservation {
  const slug = event.enterprise?.slug;
  const job = observationOf(event.workflow_job, event.repository, now, event.action);
  return { ...job, origin, ...(slug && { enterprise: oneLine(slug) }) };
}

export function observationOf(
  job: z.infer<typeof jobSchema>,
  repository: Repository,
  now: Millis,
  action?: string,
): JobObservation {
  const status = statusOf(job.status, action);
  const assigned =
    (status === "running" || status === "completed") && job.runner_name ? job.runner_name : undefined;
  return {
    id: job.id,
    repository: repository.full_name,
    isPublic: !repository.private,
    runId: job.run_id,
    attempt: job.run_attempt ?? 1,
    name: oneLine(job.name),
    workflow: job.workflow_name ? oneLine(job.workflow_name) : undefined,
    labels: job.labels,
    status,
    ...(status === "queued" && job.status === "pending" && { pending: true }),
    createdAt: timeOf(job.created_at) ?? now,
    // GitHub sets `started_at` on jobs that are still queued.
    startedAt: assigned ? timeOf(job.started_at) : undefined,
    completedAt: status === "completed" ? timeOf(job.completed_at) : undefined,
    conclusion: job.conclusion ? oneLine(job.conclusion) : undefined,
    runner: assigned && oneLine(assigned),
  };
}
