import type { Job } from "../../core/model/job.ts";
import type { Life } from "../../core/status/history.ts";
import type { Millis } from "../../core/util/time.ts";
import type { KnownJob, Moment } from "./finding.ts";
import { endingInWords } from "./outcome.ts";

function known(...moments: [Millis | undefined, string][]): Moment[] {
  return moments.flatMap(([at, what]) => (at === undefined ? [] : [{ at, what }]));
}

export function jobMoments(job: KnownJob, row?: Job): Moment[] {
  return known(
    [job.createdAt, "The job was created"],
    [row?.status === "queued" ? row.heardAt : undefined, "Rollcall heard that it is queued"],
    [row?.passedOverAt, "An idle runner that GitHub passed over was replaced"],
    [job.startedAt, "The job started"],
    [job.completedAt, `The job ended: ${job.conclusion ?? "unknown"}`],
  );
}

export function runnerMoments(life: Life): Moment[] {
  const { name, node, instance, capacity, fallback, ending } = life;
  const machine = [instance, capacity].filter(Boolean).join(", ");
  // GitHub may first show a runner online when it is busy already.
  const onlineAt = (life.onlineAt ?? 0) < (life.job?.startedAt ?? Infinity) ? life.onlineAt : undefined;
  return [
    ...known(
      [life.launchedAt, `Runner ${name} was launched${fallback ? " from the fallback template" : ""}`],
      [
        life.scheduledAt && Math.max(life.scheduledAt, life.launchedAt),
        `Its pod got node ${node}${machine && ` (${machine})`}`,
      ],
      [onlineAt, "GitHub showed it online"],
    ),
    ...(ending ? [{ at: ending.at, what: `The runner ${endingInWords(ending)}` }] : []),
  ];
}

export function inOrder(...moments: Moment[][]): Moment[] {
  return moments.flat().sort((a, b) => a.at - b.at);
}
