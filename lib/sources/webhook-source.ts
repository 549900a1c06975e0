import * as z from "zod/mini";
import { Cached } from "../cached.ts";
import { demandFromJobs } from "../core/demand.ts";
import type { JobRef, JobSighting } from "../core/job.ts";
import type { Pool } from "../core/pool.ts";
import { MINUTE } from "../core/time.ts";
import { type GitHubClient, read } from "../github/client.ts";
import type { Reply } from "../github/http.ts";
import { jobSchema, sightingOf } from "../github/job-payload.ts";
import { Obstructed } from "../obstructed.ts";
import type { Clock } from "../runtime.ts";
import type { Registration, Source } from "./source.ts";

const DEFAULT_GROUP = 1;
const GROUPS_LIFE = 5 * MINUTE;

const runnerSchema = z.object({ id: z.number(), name: z.string(), status: z.string(), busy: z.boolean() });
const runnersSchema = z.object({ runners: z.array(runnerSchema) });
const jitSchema = z.object({ runner: z.object({ id: z.number() }), encoded_jit_config: z.string() });
const groupsSchema = z.object({ runner_groups: z.array(z.object({ id: z.number(), name: z.string() })) });

function registrationOf({ id, name, status, busy }: z.infer<typeof runnerSchema>): Registration {
  if (busy) return { id, name, state: "busy" };
  return { id, name, state: status === "online" ? "online" : "offline" };
}

function registrationsIn(reply: Reply): Registration[] {
  return read(reply, runnersSchema).runners.map(registrationOf);
}

/** Demand from `workflow_job` webhooks, and just-in-time runners from the REST API. */
export class WebhookSource implements Source {
  readonly demand = demandFromJobs;
  private readonly groups: Cached<{ id: number; name: string }[]>;

  constructor(
    private readonly github: GitHubClient,
    private readonly clock: Clock,
  ) {
    this.groups = new Cached(
      clock,
      () =>
        github.pages(
          "GET /orgs/{org}/actions/runner-groups",
          { org: github.org },
          (reply) => read(reply, groupsSchema).runner_groups,
        ),
      (_, loadedAt) => loadedAt + GROUPS_LIFE,
    );
  }

  async register(pool: Pool, name: string): ReturnType<Source["register"]> {
    const reply = await this.github.call(
      "POST /orgs/{org}/actions/runners/generate-jitconfig",
      {
        org: this.github.org,
        name,
        labels: pool.labels,
        runner_group_id: await this.groupId(pool.runnerGroup),
      },
      { expect: [409] },
    );
    if (reply.status === 409) return undefined;
    const { runner, encoded_jit_config } = read(reply, jitSchema);
    return { id: runner.id, jitConfig: encoded_jit_config };
  }

  async find(name: string, id: number | undefined): Promise<Registration | undefined> {
    const { org } = this.github;
    if (id === undefined) {
      const named = registrationsIn(await this.github.call("GET /orgs/{org}/actions/runners", { org, name }));
      return named.find((registration) => registration.name === name);
    }
    const reply = await this.github.call(
      "GET /orgs/{org}/actions/runners/{runner_id}",
      { org, runner_id: id },
      { expect: [404] },
    );
    return reply.status === 404 ? undefined : registrationOf(read(reply, runnerSchema));
  }

  async deregister(id: number): Promise<boolean> {
    const route = "DELETE /orgs/{org}/actions/runners/{runner_id}";
    const reply = await this.github.call(
      route,
      { org: this.github.org, runner_id: id },
      { expect: [404, 422] },
    );
    return reply.status !== 422;
  }

  list(): Promise<Registration[]> {
    return this.github.pages("GET /orgs/{org}/actions/runners", { org: this.github.org }, registrationsIn);
  }

  async readJob({ id, repository }: JobRef): Promise<JobSighting | undefined> {
    const [owner, repo] = repository.split("/");
    const route = "GET /repos/{owner}/{repo}/actions/jobs/{job_id}";
    const reply = await this.github.call(route, { owner, repo, job_id: id }, { expect: [404, 410, 451] });
    if (reply.status >= 400) return undefined;
    // The answer does not say whether the repository is public, so it must not bring the job into a pool.
    return {
      ...sightingOf(read(reply, jobSchema), { full_name: repository, private: false }, this.clock.now()),
      labels: [],
    };
  }

  private async groupId(name: string | undefined): Promise<number> {
    if (name === undefined) return DEFAULT_GROUP;
    const group = (await this.groups.get()).find((each) => each.name.toLowerCase() === name.toLowerCase());
    if (group) return group.id;
    this.groups.discardIfOlderThan(Infinity);
    throw new Obstructed("github-refused", `${this.github.org} has no runner group named ${name}`);
  }
}
