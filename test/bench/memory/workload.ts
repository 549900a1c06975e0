import { HOUR, MINUTE } from "../../../lib/core/util/time.ts";
import { itemKeys } from "../../../lib/ledger/item-keys.ts";
import type { Item } from "../../../lib/runtime/store.ts";
import type { Rollcall } from "../live/rollcall.ts";
import { LABEL } from "../live/subject.ts";
import { PODS_PER_NODE, type Stage } from "./stage.ts";

const JOBS = { labels: [LABEL], runs: HOUR };
/** Fewer than Rollcall registers by REST in a minute. */
const WAVE = 170;
const LONGEST_STEP = 5 * MINUTE;

/** Grows the pool until that many runners each have a job, and the ledger knows it. */
export async function fill(stage: Stage, runners: number): Promise<void> {
  const { source, github, cluster, rollcall, until } = stage;
  const running = (): number => github.jobs.filter(({ status }) => status === "in_progress").length;
  const count = runners - running();
  if (source === "webhook") await queueInWaves(stage, count);
  else github.queueJobs({ ...JOBS, count });
  await until(`${runners} jobs to run`, () => running() === runners, LONGEST_STEP);
  // A scale set's demand is counts, with no row for a job.
  for (const kind of source === "webhook" ? ["runner", "job"] : ["runner"]) {
    await until(`${runners} ${kind} rows`, () => rowsOf(rollcall, kind).length >= runners);
  }
  if (cluster.nodes.length < runners / PODS_PER_NODE) throw new Error(`Only ${cluster.nodes.length} nodes`);
}

/** Rollcall keeps to GitHub's limit by itself, so its record of what it has spent is wiped before each wave. */
async function queueInWaves({ github, rollcall, until }: Stage, jobs: number): Promise<void> {
  for (let left = jobs; left > 0; left -= WAVE) {
    for (const row of rowsOf(rollcall, "budget")) await rollcall.table.store.delete(row, "any");
    const count = Math.min(WAVE, left);
    const expected = github.counters.registrations + count;
    github.queueJobs({ ...JOBS, count });
    await until("a wave's registrations", () => github.counters.registrations >= expected, LONGEST_STEP);
  }
}

function rowsOf({ table }: Rollcall, kind: string): Item[] {
  return table.store.items().filter(({ sk }) => sk.startsWith(`${kind}#`));
}

/** Drains a twentieth of the nodes, waits for their pods to go, and fills the pool again. */
export async function turnOver(stage: Stage, runners: number): Promise<void> {
  const { cluster, sent, until } = stage;
  const drained = cluster.nodes
    .filter(({ draining, pods }) => !draining && pods.size > 0)
    .slice(0, Math.ceil(runners / PODS_PER_NODE / 20));
  const pods = drained.flatMap((node) => [...node.pods]);
  const watched = sent.Pod.watched;
  for (const { name } of drained) cluster.interruptNode(name, "drain");
  await until("the drained pods to go", () => pods.every(({ gone }) => gone));
  await fill(stage, runners);
  if (sent.Pod.watched - watched < pods.length) throw new Error("The listener was not watching");
}

/** Frees the lease and runs the schedule: an audit and a new listener each list every pod and node. */
export async function replaceListener({ rollcall, sent, until }: Stage, runners: number): Promise<void> {
  const before = { pods: sent.Pod.listed, nodes: sent.Node.listed };
  await rollcall.table.store.delete(itemKeys.listener(), "any");
  await rollcall.tick();
  await until(
    "the audit and a new listener to list everything",
    () =>
      sent.Pod.listed - before.pods >= 2 * runners &&
      sent.Node.listed - before.nodes >= (2 * runners) / PODS_PER_NODE,
  );
}
