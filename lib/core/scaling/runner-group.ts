import type { Agenda } from "../model/actions.ts";
import type { Job } from "../model/job.ts";
import type { Pool } from "../model/pool.ts";
import { ownerOf, runnerGroupOf, scopeOf } from "../model/scope.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { count } from "../util/text.ts";
import { MINUTE, type Millis, SECOND } from "../util/time.ts";

/** Audits wake a pool each minute, so this comes to every one. */
export const GROUP_RECHECK = 50 * SECOND;
const BUSY_PERIOD = 5 * MINUTE;
const QUIET_PERIOD = 15 * MINUTE;

/** Whose jobs GitHub gives to a pool's runners. What is absent is not known, and keeps nothing out. */
export interface GroupAccess {
  public?: boolean;
  /** The only repositories or, in an enterprise, organisations, in lower case. */
  only?: string[];
  /** Why GitHub would not tell all of it. */
  refusal?: string;
}

export interface KnownGroup extends GroupAccess {
  /** Which group it is, since a deploy can change that. */
  key: string;
  readAt: Millis;
}

export function groupKey(pool: Pool): string {
  return `${pool.target.scope} ${runnerGroupOf(pool) ?? ""}`;
}

export function admits(group: GroupAccess | undefined, job: Pick<Job, "repository" | "isPublic">): boolean {
  if (job.isPublic && group?.public === false) return false;
  const names = [job.repository.toLowerCase(), ownerOf(job.repository)];
  return names.some((name) => group?.only?.includes(name) ?? true);
}

function isExposed(pool: Pool, group: GroupAccess | undefined): boolean {
  return group?.public === true && !pool.allowPublicRepositories;
}

/** A spare would take a public repository's job, which the pool does not allow. */
export function withinGroup(pool: Pool, group: GroupAccess | undefined): Pool {
  if (!isExposed(pool, group)) return pool;
  return { ...pool, configured: pool.configured ?? pool, minRunners: 0, utilisation: undefined };
}

/** The queued jobs that the group keeps out, and that no other pool was found for. */
function shutOut({ jobs, group }: Snapshot): Job[] {
  return jobs.filter((job) => job.status === "queued" && job.offered?.to.length === 0 && !admits(group, job));
}

/** A group that holds something back is read often, since someone is about to change it. */
export function groupReadPeriod(pool: Pool, snapshot: Snapshot): Millis {
  const { group } = snapshot;
  const wentUnanswered = group?.public === undefined && !group?.refusal;
  if (wentUnanswered || isExposed(pool, group) || shutOut(snapshot).length > 0) return GROUP_RECHECK;
  return snapshot.runners.length + snapshot.jobs.length > 0 ? BUSY_PERIOD : QUIET_PERIOD;
}

export function reportGroup(pool: Pool, snapshot: Snapshot, agenda: Agenda): void {
  const { group } = snapshot;
  const name = `runner group ${runnerGroupOf(pool) ?? "Default"}`;
  if (isExposed(pool, group)) {
    const [cause, remedy] =
      scopeOf(pool.target.scope).kind === "repository"
        ? ["The repository is public", "Make it private"]
        : [`The ${name} admits public repositories`, "Keep them out of the group"];
    agenda.hold(
      "public-repositories",
      `${cause}, so the pool keeps no spare runners: anyone's pull request could take one. ${remedy}, or set allowPublicRepositories: true.`,
    );
  }
  if (group?.refusal) {
    agenda.hold(
      "group-unread",
      `Cannot read which repositories reach the pool (${group.refusal}). Runners start all the same.`,
    );
  }
  const jobs = shutOut(snapshot);
  if (jobs[0]) {
    agenda.hold(
      "not-admitted",
      `No runner starts for ${count(jobs.length, "job")}: the ${name} does not admit ${jobs[0].repository} (job ${jobs[0].id}), and nor does that of another webhook pool with its labels.`,
    );
  }
}
