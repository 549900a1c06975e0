import { iso, SECOND } from "../../core/util/time.ts";
import type { PoolResult, Result } from "../result.ts";
import { poolOf } from "../runners.ts";
import { count } from "../scenario/report.ts";
import { START, type World } from "../world.ts";

const INTERVAL = 30 * SECOND;

interface Snapshot extends PoolResult {
  jobs: Result["jobs"];
  warnedNodes: number;
  crashes: number;
}

/** Prints what has changed in the sandbox and the ledger. It knows nothing of the events that are planned. */
export function narrate(world: World, pool: string, print: (line: string) => void): void {
  const warned = new Set<string>();
  const crashed = new Set<string>();
  world.cluster.onChange((change) => {
    if (change.kind === "node-hit") {
      if (change.node.warned) warned.add(change.node.name);
      return;
    }
    const { name, object, node } = change.pod;
    if (poolOf(object) === pool && object.status.phase === "Failed" && !node?.warned) crashed.add(name);
  });

  const snapshot = (): Snapshot => {
    const { jobs, pools } = world.result();
    const figures = pools[pool];
    if (!figures) throw new Error(`The world has no pool ${pool} to tell of`);
    return { ...figures, jobs, warnedNodes: warned.size, crashes: crashed.size };
  };
  const tell = (before: Snapshot) =>
    world.scheduler.after(INTERVAL, () => {
      const now = snapshot();
      const news = changes(before, now);
      const clock = iso(world.scheduler.now() - START).slice("0000-00-00T00:".length, -".000Z".length);
      if (news.length > 0) print(`${clock}  ${now.idle} idle, ${now.busy} busy  ${news.join("; ")}`);
      tell(now);
    });
  tell(snapshot());
}

function changes(before: Snapshot, now: Snapshot): string[] {
  const more = (read: (snapshot: Snapshot) => number, noun: string, happened: string) => {
    const added = read(now) - read(before);
    return added > 0 && `${count(added, noun)} ${happened}`;
  };
  const news = [
    more(({ jobs }) => jobs.queued, "job", "queued"),
    more(({ jobs }) => jobs.succeeded, "job", "succeeded"),
    more(({ jobs }) => jobs.failed, "job", "failed"),
    more(({ warnedNodes }) => warnedNodes, "spot node", "being reclaimed"),
    more(({ interruptions }) => interruptions, "interruption", "recorded"),
    more(({ launched }) => launched, "pod", "launched"),
    more(({ crashes }) => crashes, "pod", "crashed"),
    more(({ faults }) => faults, "fault", "counted"),
    now.paused !== before.paused && (now.paused ? "the pool pauses, and only probes" : "the pause is over"),
  ].filter((each) => each !== false);
  const online = now.idle + now.busy - (before.idle + before.busy);
  if (news.length > 0 || online === 0) return news;
  return [`${count(Math.abs(online), "runner")} ${online > 0 ? "came online" : "left"}`];
}
