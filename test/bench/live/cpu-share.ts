import { readFileSync } from "node:fs";
import type { Millis } from "../../../lib/core/util/time.ts";

/** Linux counts processor time in hundredths of a second. */
const TICK: Millis = 10;
/** As in a cgroup's quota: what is not used within this is lost. */
const PERIOD: Millis = 100;

/** Over all of the process's threads. */
export function cpuTime(pid: number): Millis {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)?.split(" ") ?? [];
  return (Number(fields[11]) + Number(fields[12])) * TICK;
}

/** Stops a child whenever it has used more than `share` of a core, for as long as `work` lasts. */
export async function withCpuShare<T>(pid: number, share: number, work: () => Promise<T>): Promise<T> {
  let [credit, at, used] = [0, performance.now(), cpuTime(pid)];
  const timer = setInterval(() => {
    const [now, total] = [performance.now(), cpuTime(pid)];
    credit = Math.min(share * PERIOD, credit + share * (now - at) - (total - used));
    [at, used] = [now, total];
    process.kill(pid, credit < 0 ? "SIGSTOP" : "SIGCONT");
  }, TICK / 2);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    process.kill(pid, "SIGCONT");
  }
}
