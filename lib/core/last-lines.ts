import { stripVTControlCharacters } from "node:util";
import { RUNNER_CONTAINER } from "./pool.ts";
import { hadJob, mayHideJob, type Runner } from "./runner.ts";
import { brief } from "./text.ts";

export const MOST_LINES = 10;
const MOST_CHARACTERS = 1500;
/** Too short or too regular for `brief` to know by their shape. */
const CREDENTIALS = /(?<=:\/\/)[^\s/]{1,500}(?=@)|\b(?:gh[pousr]|github_pat)_\w+/g;

/** The end of the log of the container that a fault is blamed on, or why it could not be read. */
export type LastLines = { container: string } & ({ lines: string[] } | { unread: string });

/** Undefined if there is no log to read, or it might be a job's. */
export function containerToBlame(runner: Runner): string | undefined {
  const { ending, pod, podGoneAt, node } = runner;
  if (ending?.kind !== "fault" || hadJob(runner) || mayHideJob(runner)) return undefined;
  if (!pod || (podGoneAt ?? node?.goneAt ?? node?.silentSince) !== undefined) return undefined;
  if (ending.cause === "init-failed") return pod.stop?.container;
  if (ending.cause === "sidecar-failed") return pod.sidecarStop?.container ?? pod.trouble?.container;
  const neverRan = ["bad-image", "bad-config", "start-error"].includes(ending.cause);
  return neverRan || pod.startedAt === undefined ? undefined : RUNNER_CONTAINER;
}

/** Fit for the ledger and a terminal. */
export function lastLinesOf(log: string): string[] {
  const lines = log
    .split("\n")
    .map((line) => brief(stripVTControlCharacters(line).replace(CREDENTIALS, "[redacted]")))
    .filter(Boolean)
    .slice(-MOST_LINES);
  while (lines.join("").length > MOST_CHARACTERS) lines.shift();
  return lines;
}
