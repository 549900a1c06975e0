import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { uptime } from "node:os";
import { SECOND } from "../../core/util/time.ts";
import { UserError } from "../../runtime/user-error.ts";

/** Takes the lock file, unless a process that still runs has it. Returns the function that releases it. */
export function lock(path: string): () => void {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats) {
    const pid = Number(readFileSync(path, "utf8"));
    // After a restart of the machine or a container, the number is another process's, or our own.
    const sinceBoot = stats.mtimeMs > Date.now() - uptime() * SECOND;
    if (sinceBoot && pid !== process.pid && isRunning(pid)) {
      throw new UserError(
        `Process ${pid} has the state directory. Is another rollcall dev using it? Give this one its own with --state. If none is running, delete ${path}.`,
      );
    }
    rmSync(path, { force: true });
  }
  writeFileSync(path, `${process.pid}\n`, { flag: "wx" });
  return () => rmSync(path, { force: true });
}

function isRunning(pid: number): boolean {
  try {
    // Signal 0 only asks.
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
