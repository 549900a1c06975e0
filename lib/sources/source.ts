import type { Demand } from "../core/demand.ts";
import type { JobRef, JobSighting } from "../core/job.ts";
import type { Pool } from "../core/pool.ts";
import type { RegistrationState } from "../core/runner.ts";
import type { Snapshot } from "../core/snapshot.ts";
import type { Millis } from "../core/time.ts";

export interface Registration {
  id: number;
  name: string;
  state: Exclude<RegistrationState, "gone">;
}

/** Where one scope's demand comes from and its runners are registered. A failed call throws `Obstructed`. */
export interface Source {
  /** Pure: it reads only what the source has recorded in the pool's partition. */
  demand(snapshot: Snapshot, now: Millis): Demand;
  /** Undefined if the name is taken, which means that an earlier reply was lost. */
  register(pool: Pool, name: string): Promise<{ id: number; jitConfig: string } | undefined>;
  /** Undefined only when GitHub says that there is no such runner. */
  find(name: string, id: number | undefined): Promise<Registration | undefined>;
  /** False if GitHub refuses because the runner is busy. */
  deregister(id: number): Promise<boolean>;
  /** Everyone's runners in the scope. One may be missing, so absence proves nothing. */
  list(): Promise<Registration[]>;
  /** Undefined if GitHub does not show the job. */
  readJob(job: JobRef): Promise<JobSighting | undefined>;
}
