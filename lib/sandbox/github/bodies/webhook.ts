import type { Millis } from "../../../core/util/time.ts";
import type { Job } from "../run.ts";
import type { JobStatus, Site } from "../types.ts";
import { account, LONG_AGO, organisation, perSite, withRaw } from "./common.ts";
import { jobFields } from "./job.ts";
import { repositoryBody } from "./repository.ts";

/** Enough to render the same payload at any later time. */
export interface JobEvent {
  readonly number: number;
  readonly job: Job;
  readonly action: JobStatus;
  readonly pushedAt: Millis;
}

const SENDER_ID = 9002;
const ENTERPRISE_ID = 9003;

const envelope = perSite((site) => {
  return {
    organization: JSON.stringify(organisation(site)),
    sender: JSON.stringify(account(site, "sandbox", SENDER_ID, "User")),
    installation: JSON.stringify({ id: site.installationId, node_id: `I_${site.installationId}` }),
  };
});

function enterpriseOf({ enterprise: slug, web }: Site): object | undefined {
  if (slug === undefined) return undefined;
  const url = `${web}/enterprises/${slug}`;
  const dates = { created_at: LONG_AGO, updated_at: LONG_AGO };
  return {
    id: ENTERPRISE_ID,
    node_id: `E_${ENTERPRISE_ID}`,
    slug,
    name: slug,
    html_url: url,
    avatar_url: `${url}.png`,
    ...dates,
  };
}

export function webhookBody({ job, action, pushedAt }: JobEvent): string {
  const { site } = job.run.repository;
  return withRaw(
    { action, workflow_job: jobFields(job, action), enterprise: enterpriseOf(site) },
    { repository: repositoryBody(job.run.repository, pushedAt), ...envelope(site) },
  );
}

export function guidOf(event: JobEvent): string {
  return `00000000-0000-4000-8000-${event.number.toString(16).padStart(12, "0")}`;
}
