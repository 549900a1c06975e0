import * as z from "zod/mini";
import type { Priority } from "../../clients/github/budget/budget.ts";
import { read } from "../../clients/github/client.ts";
import type { Pool } from "../../core/model/pool.ts";
import { DEFAULT_GROUP_ID, runnerGroupOf } from "../../core/model/scope.ts";
import type { Millis } from "../../core/util/time.ts";
import { settleAll } from "../../runtime/settle.ts";
import { RestSource } from "../rest-source.ts";
import type { Recovery, Source } from "../source.ts";
import { sweep } from "../sweep/sweep.ts";
import { demandFromJobs } from "./demand.ts";
import { replay } from "./replay.ts";

const jitSchema = z.object({ runner: z.object({ id: z.number() }), encoded_jit_config: z.string() });

/** Demand from `workflow_job` webhooks, and just-in-time runners from the REST API. */
export class WebhookSource extends RestSource implements Source {
  readonly demand = demandFromJobs;

  async register(
    pool: Pool,
    name: string,
    _set: unknown,
    priority: Priority,
  ): ReturnType<Source["register"]> {
    const group = runnerGroupOf(pool);
    const reply = await this.github.call(
      this.github.routes.register,
      {
        ...this.github.path,
        name,
        labels: pool.labels,
        runner_group_id: group === undefined ? DEFAULT_GROUP_ID : (await this.group(group)).id,
      },
      {
        priority,
        account: "registration",
        pool: priority === "launch" ? pool.name : undefined,
        expect: [409],
      },
    );
    if (reply.status === 409) return undefined;
    const { runner, encoded_jit_config } = read(reply, jitSchema);
    return { id: runner.id, jitConfig: encoded_jit_config };
  }

  async deregister(id: number, priority: Priority = "upkeep"): Promise<boolean> {
    const reply = await this.github.call(
      this.github.routes.removeRunner,
      { ...this.github.path, runner_id: id },
      { priority, expect: [404, 422] },
    );
    return reply.status !== 422;
  }

  async recover(recovery: Recovery): Promise<Millis | undefined> {
    const swept = sweep(this.github, recovery);
    await settleAll([
      swept,
      recovery.attempt("Replaying failed deliveries", () => replay(this.github, recovery)),
    ]);
    return swept;
  }
}
