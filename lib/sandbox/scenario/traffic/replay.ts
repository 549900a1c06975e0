import { quote } from "../../../config/mistakes.ts";
import { hasIgnoringCase } from "../../github/dispatcher.ts";
import type { RecordedJob } from "../../github/types.ts";
import type { World } from "../../world.ts";
import type { Traffic } from "./traffic.ts";

const MOST_NAMED = 10;

export interface Replayed {
  /** The file's jobs. */
  rows: number;
  queued: number;
  hosted: number;
  hostedLabels: string[];
  ignoredColumns: string[];
}

/** Times are counted from now. Returns a function that says how far the replay has come. */
export function replay(world: World, { jobs, ignoredColumns }: Traffic): () => Replayed {
  const queued = new Set<RecordedJob>();
  const hosted = new Set<RecordedJob>();
  world.github.replay(jobs, (job) => {
    const isOurs = world.host.deployment.pools.some(({ labels }) =>
      job.labels.every((label) => hasIgnoringCase(labels, label)),
    );
    queued.add(job);
    if (!isOurs) hosted.add(job);
    return !isOurs;
  });
  return () => ({
    rows: jobs.length,
    queued: queued.size,
    hosted: hosted.size,
    hostedLabels: [...new Set([...hosted].map(({ labels }) => labels.join(", ")))],
    ignoredColumns,
  });
}

/** A mistyped label, or too short a duration, would otherwise pass for a good result. */
export function replayLines({ rows, queued, hosted, hostedLabels, ignoredColumns }: Replayed): string[] {
  const named = (names: string[]) =>
    names.slice(0, MOST_NAMED).map(quote).join(", ") + (names.length > MOST_NAMED ? " and more" : "");
  return [
    `Traffic: ${queued} of ${rows} queued`,
    queued < rows && "  The rest come after the end, or need a job that was lost or has not ended",
    hosted > 0 && `  ${hosted} on hosted runners, as no pool has ${named(hostedLabels)}`,
    ignoredColumns.length > 0 && `  Columns not used: ${named(ignoredColumns)}`,
  ].filter((line) => line !== false);
}
