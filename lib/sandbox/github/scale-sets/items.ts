import { iso, type Millis } from "../../../core/util/time.ts";
import type { Job } from "../run.ts";
import type { Conclusion } from "../types.ts";
import type { World } from "../world.ts";
import type { ScaleSet } from "./scale-set.ts";
import { SETS, uuidOf } from "./wire.ts";

/** A job as the scale set protocol knows it, by ids that the REST API never shows. */
export interface Ticket {
  readonly job: Job;
  requestId: number;
  requeues: number;
  /** The set that has acquired it or been assigned it. */
  set?: ScaleSet;
  assignedAt?: Millis;
  /** Cancels what would happen to it if its status stayed as it is. */
  cancelStep?: () => void;
}

const NEVER = "0001-01-01T00:00:00Z";
const RESULTS: Record<Conclusion, string> = {
  success: "succeeded",
  failure: "failed",
  cancelled: "canceled",
};

/** The items of a message's body. */
export class Items {
  constructor(private readonly world: World) {}

  available(ticket: Ticket, set: ScaleSet): object {
    const acquireJobUrl = `${this.world.site.service}${SETS}/${set.id}/acquirejobs`;
    return { ...this.common("JobAvailable", ticket), acquireJobUrl };
  }

  assigned(ticket: Ticket): object {
    return this.common("JobAssigned", ticket);
  }

  started(ticket: Ticket): object {
    return { ...this.common("JobStarted", ticket), ...runnerOf(ticket.job) };
  }

  completed(ticket: Ticket, conclusion: Conclusion): object {
    return {
      ...this.common("JobCompleted", ticket),
      ...runnerOf(ticket.job),
      result: RESULTS[conclusion],
      finishTime: iso(this.world.timeline.now()),
    };
  }

  private common(messageType: string, { job, requestId, requeues, assignedAt }: Ticket): object {
    const { quirks } = this.world;
    const { repository, workflow, branch, event, number } = job.run;
    const ref = event === "pull_request" ? `pull/${number}/merge` : `heads/${branch}`;
    const { site } = repository;
    return {
      messageType,
      runnerRequestId: quirks.assignment === "acquire" ? requestId : 0,
      jobId: uuidOf(`job ${job.id} ${quirks.requeueKeepsJobId ? 0 : requeues}`),
      ownerName: site.organisation,
      repositoryName: repository.name,
      workflowRunId: job.run.id,
      jobWorkflowRef: `${site.organisation}/${repository.name}/${workflow.path}@refs/${ref}`,
      jobDisplayName: job.name,
      eventName: event,
      requestLabels: job.labels,
      queueTime: iso(job.queuedAt),
      scaleSetAssignTime: assignedAt === undefined ? NEVER : iso(assignedAt),
      runnerAssignTime: job.startedAt === undefined ? NEVER : iso(job.startedAt),
      finishTime: NEVER,
    };
  }
}

function runnerOf({ runnerId = 0, runnerName = "" }: Job): object {
  return { runnerId, runnerName };
}
