import * as z from "zod/mini";
import { Cached } from "../cached.ts";
import type { Priority } from "../core/budget.ts";
import { demandFromJobs } from "../core/demand.ts";
import type { JobRef, JobSighting } from "../core/job.ts";
import type { Pool } from "../core/pool.ts";
import { MINUTE, type Millis } from "../core/time.ts";
import { type GitHubClient, read } from "../github/client.ts";
import type { Reply } from "../github/http.ts";
import { readJob } from "../github/jobs.ts";
import { Runs } from "../github/runs.ts";
import { Obstructed } from "../obstructed.ts";
import type { Clock } from "../runtime.ts";
import { settleAll } from "../settle.ts";
import { replay } from "./recovery/replay.ts";
import { sweep } from "./recovery/sweep.ts";
import type { Recovery, Registration, Source } from "./source.ts";

const LIST_RUNNERS = "GET /orgs/{org}/actions/runners";
const DEFAULT_GROUP = 1;
const GROUPS_LIFE = 5 * MINUTE;

const runnerSchema = z.object({ id: z.number(), name: z.string(), status: z.string(), busy: z.boolean() });
const runnersSchema = z.object({ runners: z.array(runnerSchema) });
const jitSchema = z.object({ runner: z.object({ id: z.number() }), encoded_jit_config: z.string() });
const groupsSchema = z.object({ runner_groups: z.array(z.object({ id: z.number(), name: z.string() })) });

type Group = z.infer<typeof groupsSchema>["runner_groups"][number];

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
  readonly runs: Runs;
  private readonly groups: Cached<Group[]>;

  constructor(
    private readonly github: GitHubClient,
    private readonly clock: Clock,
  ) {
    this.runs = new Runs(github);
    const route = "GET /orgs/{org}/actions/runner-groups";
    const items = (reply: Reply): Group[] => read(reply, groupsSchema).runner_groups;
    this.groups = new Cached(
      clock,
      () => github.pages({ route, parameters: { org: github.org }, items, priority: "launch" }),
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
      { priority: "launch", account: "registration", pool: pool.name, expect: [409] },
    );
    if (reply.status === 409) return undefined;
    const { runner, encoded_jit_config } = read(reply, jitSchema);
    return { id: runner.id, jitConfig: encoded_jit_config };
  }

  async find(
    name: string,
    id: number | undefined,
    priority: Priority = "upkeep",
  ): Promise<Registration | undefined> {
    const { org } = this.github;
    if (id === undefined) {
      const named = registrationsIn(await this.github.call(LIST_RUNNERS, { org, name }, { priority }));
      return named.find((registration) => registration.name === name);
    }
    const route = "GET /orgs/{org}/actions/runners/{runner_id}";
    const reply = await this.github.call(route, { org, runner_id: id }, { priority, expect: [404] });
    return reply.status === 404 ? undefined : registrationOf(read(reply, runnerSchema));
  }

  async deregister(id: number, priority: Priority = "upkeep"): Promise<boolean> {
    const route = "DELETE /orgs/{org}/actions/runners/{runner_id}";
    const reply = await this.github.call(
      route,
      { org: this.github.org, runner_id: id },
      { priority, expect: [404, 422] },
    );
    return reply.status !== 422;
  }

  list(): Promise<Registration[]> {
    const parameters = { org: this.github.org };
    return this.github.pages({ route: LIST_RUNNERS, parameters, items: registrationsIn, priority: "upkeep" });
  }

  readJob(job: JobRef, priority: Priority): Promise<JobSighting | undefined> {
    return readJob(this.github, job, priority, this.clock.now());
  }

  async recover(recovery: Recovery): Promise<Millis | undefined> {
    const swept = sweep(this.github, recovery);
    await settleAll([
      swept,
      recovery.attempt("Replaying failed deliveries", () => replay(this.github, recovery)),
    ]);
    return swept;
  }

  private async groupId(name: string | undefined): Promise<number> {
    if (name === undefined) return DEFAULT_GROUP;
    const group = (await this.groups.get()).find((each) => each.name.toLowerCase() === name.toLowerCase());
    if (group) return group.id;
    this.groups.discardIfOlderThan(Infinity);
    throw new Obstructed("github-refused", `${this.github.org} has no runner group named ${name}`);
  }
}
