import type { LastLines } from "../../core/model/pod.ts";
import { containerToBlame, LINES_READ, lastLinesOf } from "../../core/observed/last-lines.ts";
import { TransientError } from "../../runtime/transient-error.ts";
import type { Pass, Row } from "./pass.ts";

/** Tried once. A failure is kept in place of the lines, opens no circuit, and spares the rest of the pass the wait. */
export async function readLastLines(pass: Pass, row: Row): Promise<LastLines | undefined> {
  const container = row.lastLines ? undefined : containerToBlame(row);
  if (container === undefined) return row.lastLines;
  if (pass.logFailure !== undefined) return { container, unread: pass.logFailure };
  try {
    const log = await pass.cluster(row.target, (cluster) =>
      cluster.readLog(row.target.namespace, row.name, container, LINES_READ),
    );
    return log === undefined
      ? { container, unread: "its pod had already gone" }
      : { container, lines: lastLinesOf(log) };
  } catch (error) {
    if (!(error instanceof TransientError)) throw error;
    pass.logFailure = error.message;
    return { container, unread: error.message };
  }
}
