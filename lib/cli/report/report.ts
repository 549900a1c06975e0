import pLimit from "p-limit";
import { HISTORY_LIFE, jobStoppedAt, type Life, lifeOf } from "../../core/status/history.ts";
import { iso, MINUTE, type Millis } from "../../core/util/time.ts";
import { daysBetween, loadHistory, poolsWithHistory } from "../../ledger/history.ts";
import { viewPartition } from "../../ledger/partition.ts";
import type { Backend } from "../backend/backend.ts";
import { type Figures, figuresOf, type Use } from "./figures.ts";

const PARALLEL_READS = 16;
/** `--since 30d` is worked out a moment before the report begins. */
const CLOCK_SLACK = MINUTE;
/** Neither can be a repository's name. */
const NO_JOB = "(starting or idle)";
const UNNAMED = "(unknown)";

export type Grouping = "pool" | "repository";
export type Row = { name: string } & Figures;

export interface Report {
  from: Millis;
  to: Millis;
  notes: string[];
  total: Figures;
  by: Partial<Record<Grouping, Row[]>>;
}

export async function report(
  backend: Backend,
  { since, by = ["pool", "repository"] }: { since: Millis; by?: readonly Grouping[] },
  progress: (read: number, of: number) => void = () => {},
): Promise<Report> {
  const to = backend.clock.now();
  const from = Math.max(since, to - HISTORY_LIFE);
  const uses = await readUses(backend, from, to, progress);
  const total = figuresOf(uses);
  const notes = backend.ledger.unread();
  if (from - since > CLOCK_SLACK)
    notes.push(`The history lasts 30 days, so the report begins at ${iso(from)}.`);
  if (total.unknownCapacityMinutes > 0)
    notes.push(
      `The spot share leaves out ${total.unknownCapacityMinutes} runner minutes on nodes whose capacity type is not known.`,
    );
  return { from, to, notes, total, by: Object.fromEntries(by.map((key) => [key, rowsBy(key, uses)])) };
}

function rowsBy(grouping: Grouping, uses: readonly Use[]): Row[] {
  const groups = new Map<string, Use[]>();
  for (const use of uses) {
    const group = groups.get(use[grouping]) ?? [];
    groups.set(use[grouping], group);
    group.push(use);
  }
  return [...groups]
    .map(([name, group]) => ({ name, ...figuresOf(group) }))
    .sort((a, b) => b.jobs - a.jobs || a.name.localeCompare(b.name));
}

/** Only the few numbers of each record are kept, so memory does not grow with the records' size. */
async function readUses(
  { ledger }: Backend,
  from: Millis,
  to: Millis,
  progress: (read: number, of: number) => void,
): Promise<Use[]> {
  const pools = await poolsWithHistory(ledger, to);
  const limit = pLimit(PARALLEL_READS);
  // By name, and rows before history: a runner that moves between them meanwhile is counted once.
  const byRunner = new Map<string, Use[]>();
  const keep = (pool: string, life: Life): unknown => byRunner.set(life.name, usesOf(pool, life, from, to));
  await limit.map(pools, async (pool) => {
    for (const row of (await viewPartition(ledger, pool)).runners.values()) keep(pool, lifeOf(row));
  });

  const partitions = pools.flatMap((pool) => daysBetween(from, to).map((day) => ({ pool, day })));
  let read = 0;
  await limit.map(partitions, async ({ pool, day }) => {
    for (const record of await loadHistory(ledger, pool, day))
      if (record.type === "runner") keep(pool, record);
    progress(++read, partitions.length);
  });
  return [...byRunner.values()].flat();
}

/** A runner's time counts from when it got a node, and is its repository's from the start of its job. */
function usesOf(pool: string, life: Life, from: Millis, to: Millis): Use[] {
  const { job, ending, capacity, lostMinutes } = life;
  const end = Math.min(ending?.at ?? to, to);
  if (end < from) return [];
  const hadNode = life.node !== undefined || job !== undefined;
  const begin = life.scheduledAt ?? (hadNode ? life.launchedAt : end);
  const within = (start: Millis, stop: Millis): Millis => Math.max(0, stop - Math.max(start, from));
  if (!job) {
    // A runner can finish a job of which nothing was heard.
    const whose = ending?.kind === "finished" ? { repository: UNNAMED, job: {} } : { repository: NO_JOB };
    return [{ pool, capacity, time: within(begin, end), ...whose }];
  }

  const { repository, queuedAt, startedAt, completedAt } = job;
  const handedOver = Math.min(startedAt ?? begin, end);
  // GitHub ends a lost job minutes after its runner.
  const duration =
    lostMinutes === undefined ? between(startedAt, jobStoppedAt(life) ?? completedAt) : undefined;
  return [
    { pool, capacity, repository: NO_JOB, time: within(begin, handedOver) },
    {
      pool,
      capacity,
      repository,
      time: within(handedOver, end),
      job: { wait: between(queuedAt, startedAt), duration, lostMinutes },
    },
  ];
}

function between(start: Millis | undefined, end: Millis | undefined): Millis | undefined {
  return start === undefined || end === undefined ? undefined : Math.max(0, end - start);
}
