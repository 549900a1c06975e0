import { poolFor } from "../../../lib/core/matching.ts";
import { type Pool, usesScaleSet } from "../../../lib/core/pool.ts";
import { queuedIn } from "../../../lib/core/scale-set.ts";
import { inForce } from "../../../lib/core/schedule.ts";
import { MINUTE, type Millis } from "../../../lib/core/time.ts";
import { Partition } from "../../../lib/ledger/partition.ts";
import { poolPartition } from "../../../lib/ledger/slots.ts";
import type { JobTruth } from "../../../lib/sandbox/github/github.ts";
import { poolOf } from "../../../lib/sandbox/runners.ts";
import { type Trial, timeOfDay } from "../trial.ts";
import type { Check } from "./names.ts";

/** A dead node takes 50 s to show, the audit a minute to see it, and churn may hold a launch for another. */
const SHORT = 3 * MINUTE;
const PAUSE_OVERRUN = 2 * MINUTE;
const SILENCE = 4 * MINUTE;
/** A job that is waiting for approval is read every 15 minutes at the slowest. */
const IGNORANCE = 20 * MINUTE;

/** The checks of rules 1, 3, 7 and 9 that allow a state, but not for long. */
export class Progress {
  /** When each suspicious state was first seen, among those of the last sample. */
  private since = new Map<string, Millis>();
  private seen = new Map<string, Millis>();
  private readonly lastPodAt = new Map<string | undefined, Millis>();
  private readonly lastFaultAt = new Map<string, Millis>();
  private refusals = 0;

  constructor(private readonly trial: Trial) {
    const logged = new Set<string>();
    trial.world.cluster.onChange((change) => {
      if (change.kind === "pod-created") this.lastPodAt.set(poolOf(change.pod.object), trial.now);
    });
    trial.on("runner", (pool, { ending }) => {
      if (ending?.kind === "fault")
        this.lastFaultAt.set(pool, Math.max(ending.at, this.lastFaultAt.get(pool) ?? 0));
    });
    trial.world.host.on(
      "log",
      ({ level, fields }) => level === "warn" && logged.add(`${fields.pool} ${fields.hold}`),
    );
    trial.on("state", (pool, { holds }) => {
      for (const { code } of holds) {
        if (!logged.has(`${pool} ${code}`)) trial.violate("rule 9: hold not logged", pool, code);
      }
    });
    trial.on("put", (item) => {
      // GitHub's own limits can ask for a pause in the calm too.
      const until = item.pk === "shared" ? (item.pause as { until?: Millis } | undefined)?.until : undefined;
      if (until !== undefined && trial.world.github.counters.rateLimitRefusals > this.refusals) {
        this.refusals = trial.world.github.counters.rateLimitRefusals;
        trial.hinder("seeing", until - trial.now);
      }
    });
  }

  async sample(): Promise<void> {
    const { github, host, ledger } = this.trial.world;
    const { pools } = host.deployment;
    const queued = github.jobs.filter(({ status }) => status === "queued");
    const homes = queued.map(({ labels }) =>
      poolFor(pools, { repository: "acme/app", labels: [...labels], isPublic: false }),
    );
    for (const pool of pools) {
      const rows = new Partition(await ledger.query(poolPartition(pool.name)));
      this.samplePool(
        inForce(pool, this.trial.now),
        rows,
        queued.filter((_, index) => homes[index] === pool),
      );
    }
    [this.since, this.seen] = [this.seen, new Map()];
  }

  private samplePool(pool: Pool, rows: Partition, queued: JobTruth[]): void {
    const { trial } = this;
    const { runners, github } = trial.world;
    const { name } = pool;
    if (trial.isHindered("running")) return;
    const holds = rows.state?.holds.map(({ code }) => code) ?? [];
    const jobRows = new Map([...rows.jobs.values()].map((job) => [job.id, job]));
    const known = queued.filter(({ id }) => ["queued", "unsure"].includes(jobRows.get(id)?.status ?? ""));
    const live = runners.live(name);
    const free = live.filter((pod) => pod.process?.state !== "busy");

    const lastFault = this.lastFaultAt.get(name) ?? 0;
    if (rows.state?.limit.pausedSince !== undefined && trial.now > lastFault + pool.failureWindow) {
      this.allow(
        PAUSE_OVERRUN,
        "rule 3: pause outlasts its faults",
        name,
        `the last was at ${timeOfDay(lastFault)}`,
      );
    }

    const coming = free.filter((pod) => pod.node && github.registration(pod.name)).length;
    const assigned = usesScaleSet(pool) ? this.waitingInSet(name) : 0;
    const waiting = assigned + known.filter(({ routable }) => routable).length;
    if (waiting > coming && holds.length === 0) {
      this.allow(
        SILENCE,
        "rule 9: silent wait",
        name,
        `${waiting} jobs wait for ${coming} runners, with no hold`,
      );
    }

    if (trial.isHindered("seeing")) return;
    for (const { id } of queued.filter((job) => !known.includes(job))) {
      const detail = `it is queued, and its row in ${name} is ${jobRows.get(id)?.status ?? "missing"}`;
      this.allow(IGNORANCE, "rule 7: job never learned of", String(id), detail);
    }

    const report = rows.scaleSets.get(pool.home.scope)?.report;
    const heard = Math.min(assigned, report ? queuedIn(report) : 0);
    if (assigned > 0 && heard === 0)
      this.allow(SILENCE, "rule 7: job never learned of", name, `its scale set has ${assigned} waiting`);

    // Whether a pool may back off is for rules 2 and 3 to say.
    if (trial.isHindered("launching") || holds.includes("backing-off") || holds.includes("paused")) return;
    const demand = heard + known.filter(({ id }) => !jobRows.get(id)?.parked).length;
    // A place under the cap can be had only if the other pools have left one.
    const wanted = Math.min(
      live.length + this.roomUnderCap(),
      pool.maxRunners ?? Infinity,
      pool.minRunners + demand + live.length - free.length,
    );
    const dead = [...rows.runners.keys()].filter((runner) => !live.some((pod) => pod.name === runner));
    if (live.length < wanted && dead.length > 0) {
      const detail = `${live.length} live of ${wanted} wanted and no new pod, beside ${dead.length} dead, such as ${dead[0]}; holds: [${holds}]`;
      this.allow(SHORT, "rule 1: dead runners hold slots", name, detail, this.lastPodAt.get(name));
    }
  }

  private roomUnderCap(): number {
    const { cluster, runners } = this.trial.world;
    const { maxRunners } = this.trial.setup;
    if (maxRunners === undefined) return Infinity;
    return maxRunners - cluster.pods.filter((pod) => runners.isLive(pod)).length;
  }

  private waitingInSet(pool: string): number {
    const statistics = this.trial.world.github.scaleSets.list().find(({ name }) => name === pool)?.statistics;
    return statistics ? statistics.totalAssignedJobs - statistics.totalRunningJobs : 0;
  }

  /** The state is so now. It is a violation once every sample for `limit`, and since `reprievedAt`, has seen it. */
  private allow(limit: Millis, check: Check, subject: string, detail: string, reprievedAt = 0): void {
    const key = `${check} ${subject}`;
    const since = Math.max(this.since.get(key) ?? this.trial.now, reprievedAt);
    this.seen.set(key, since);
    if (this.trial.now - since > limit)
      this.trial.violate(check, subject, `since ${timeOfDay(since)}: ${detail}`);
  }
}
