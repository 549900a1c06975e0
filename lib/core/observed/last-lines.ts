import { stripVTControlCharacters } from "node:util";
import { RUNNER_CONTAINER } from "../model/pool.ts";
import { hadJob, mayHideJob, type Runner } from "../model/runner.ts";
import { brief } from "../util/text.ts";

/** One exception's stack can take dozens. */
export const LINES_READ = 200;
const MOST_LINES = 10;
const MOST_ERRORS = 3;
const MOST_CHARACTERS = 1500;
/** How the runner marks what it would have told a person at a terminal. */
const ERROR_MARK = "WRITE ERROR";
/** As .NET and Node print them, with or without the runner's own prefix. */
const STACK_FRAME = /^(\[[^\]]{1,100}\])?\s+(at \S.*[)\d]\s*$|--- End of )|^--- End of /;
/** Too short or too regular for `brief` to know by their shape. */
const CREDENTIALS = /(?<=:\/\/)[^\s/]{1,500}(?=@)|\b(?:gh[pousr]|github_pat)_\w+/g;

/** Undefined if there is no log to read, or it might be a job's. */
export function containerToBlame(runner: Runner): string | undefined {
  const { ending, pod, podGoneAt, node } = runner;
  if (ending?.kind !== "fault" || hadJob(runner) || mayHideJob(runner)) return undefined;
  if (!pod || (podGoneAt ?? node?.goneAt ?? node?.silentSince) !== undefined) return undefined;
  if (ending.cause === "init-failed") return pod.stop?.container;
  if (ending.cause === "sidecar-failed") return pod.sidecarStop?.container ?? pod.waitingReason?.container;
  const neverRan = ["bad-image", "bad-config", "start-error"].includes(ending.cause);
  return neverRan || pod.startedAt === undefined ? undefined : RUNNER_CONTAINER;
}

/** The last lines but for stack frames, and before them any errors that they lack. Fit for the ledger and a terminal. */
export function lastLinesOf(log: string): string[] {
  const readable = log
    .split("\n")
    .map((line) => stripVTControlCharacters(line))
    .filter((line) => !STACK_FRAME.test(line))
    .map((line) => brief(line.replace(CREDENTIALS, "[redacted]")))
    .filter(Boolean);
  // The runner repeats an error on each try.
  const errors = new Map<string, number>();
  for (const [index, line] of readable.entries()) {
    const [, words] = line.split(ERROR_MARK);
    if (words !== undefined) errors.set(words, index);
  }
  const lastErrors = [...errors.values()].sort((a, b) => b - a).slice(0, MOST_ERRORS);
  const wanted = [...new Set([...lastErrors, ...[...readable.keys()].reverse()])].slice(0, MOST_LINES);
  while (wanted.map((index) => readable[index]).join("").length > MOST_CHARACTERS) wanted.pop();
  return readable.filter((_line, index) => wanted.includes(index));
}
