import type { Priority } from "../../clients/github/budget/budget.ts";
import type { GitHubClient } from "../../clients/github/client.ts";
import { firstLabel, type Pool } from "../../core/model/pool.ts";
import type { ScaleSet } from "../../core/model/scale-set.ts";
import type { Millis } from "../../core/util/time.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import { RestSource } from "../rest-source.ts";
import type { Recovery, Registration, Source } from "../source.ts";
import { isProofDue } from "../sweep/schedule.ts";
import { sweep } from "../sweep/sweep.ts";
import { demandFromStatistics } from "./demand.ts";
import { ActionsService } from "./protocol/actions-service.ts";
import { ScaleSets } from "./protocol/scale-sets.ts";

/** Demand from the statistics that the listener stores, and just-in-time runners from the Actions service. */
export class ScaleSetSource extends RestSource implements Source {
  readonly demand = demandFromStatistics;
  readonly sets: ScaleSets;

  constructor(github: GitHubClient, runtime: Pick<Runtime, "clock" | "transport">) {
    super(github, runtime.clock);
    this.sets = new ScaleSets(new ActionsService(runtime, github));
  }

  async register(pool: Pool, name: string, set: ScaleSet | undefined): ReturnType<Source["register"]> {
    if (set?.id === undefined)
      throw new TransientError("github-refused", `there is no scale set ${firstLabel(pool)} yet`);
    return this.sets.register(set.id, name);
  }

  /** The service that registered a runner has the last word on whether it exists. */
  override async find(
    name: string,
    id: number | undefined,
    priority?: Priority,
  ): Promise<Registration | undefined> {
    const listed = await super.find(name, id, priority);
    if (listed) return listed;
    const known = await this.sets.runnerId(name);
    return known !== undefined && known === (id ?? known) ? { id: known, name, state: "offline" } : undefined;
  }

  deregister(id: number): Promise<boolean> {
    return this.sets.deregister(id);
  }

  /** No job is lost here, so repositories are swept only for a full set's queue, or a runner that may have a job. */
  async recover(recovery: Recovery): Promise<Millis | undefined> {
    // The statistics cannot show that: a runner that GitHub let go of in the middle of its job may not be in them.
    const isDue = recovery.hasFullSet || isProofDue(recovery.proofWantedSince, this.clock.now());
    return isDue ? sweep(this.github, recovery) : undefined;
  }
}
