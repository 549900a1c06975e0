import { LIMITS } from "../../../config/limits.ts";
import { ConfigError, listMistakes, type Mistake, quote } from "../../../config/mistakes.ts";
import type { Millis } from "../../../core/util/time.ts";
import { REPOSITORY_NAME } from "../../github/repositories.ts";
import type { Conclusion, RecordedJob, RecordedRun } from "../../github/types.ts";
import { type Column, isHeader, readColumns } from "./columns.ts";
import { decimalMarks, readSeconds } from "./seconds.ts";
import { type Row, readTable } from "./table.ts";

export interface Traffic {
  file: string;
  jobs: RecordedJob[];
  ignoredColumns: string[];
}

/** A row, by its columns' names. */
interface Line {
  number: number;
  cell(column: Column): string;
  object(column: Column | "", message: string): void;
}

const CONCLUSIONS = new Map<string, Conclusion>([
  ["", "success"],
  ["success", "success"],
  ["failure", "failure"],
  ["cancelled", "cancelled"],
  ["canceled", "cancelled"],
]);

/** Throws `ConfigError` with the mistakes, by line. */
export function parseTraffic(text: string, file: string): Traffic {
  const { header, rows, delimiter } = readTable(text, file, isHeader);
  const { positions, ignored, mistakes: inHeader } = readColumns(header.cells);
  const mistakes: Mistake[] = inHeader.map((message) => ({ file, line: header.line, path: "", message }));
  const stopAtMistakes = () => {
    if (mistakes.length > 0) throw new ConfigError(listMistakes(mistakes, (mistake) => mistake));
  };
  const lineOf = ({ line, cells }: Row): Line => ({
    number: line,
    // An export puts an apostrophe before what a spreadsheet would take for a formula.
    cell: (column) => (cells[positions.get(column) ?? cells.length] ?? "").replace(/^'(?=[=+\-@][^']*$)/, ""),
    object: (path, message) => mistakes.push({ file, line, path, message }),
  });
  stopAtMistakes();

  // Some programs end every row with a delimiter.
  const shortest = rows.reduce((least, { cells }) => Math.min(least, cells.length), Infinity);
  const width = header.cells.length;
  for (const row of rows) {
    if (row.cells.length <= Math.max(width, shortest) && !row.cells.slice(width).some(Boolean)) continue;
    const counts = `has ${row.cells.length} values, and the header has ${width}.`;
    lineOf(row).object("", `${counts} Put a value that holds ${quote(delimiter)} in quotes.`);
  }
  stopAtMistakes();

  const lines = rows.map(lineOf);
  const marks = decimalMarks(
    lines.flatMap(({ cell }) => [cell("queued"), cell("seconds")]),
    delimiter,
  );
  const runs = new Map<string, RecordedRun>();
  const jobs = new Map(lines.map((line) => [jobOf(line, runOf(line, runs), marks), line]));
  linkFollowers(jobs);
  refuseCircles(jobs);
  stopAtMistakes();
  return { file, jobs: [...jobs.keys()], ignoredColumns: ignored };
}

function jobOf(line: Line, run: RecordedRun, marks: ReadonlySet<string>): RecordedJob {
  const time = (column: Column): Millis => {
    const read = readSeconds(line.cell(column), marks);
    if (typeof read === "number") return read;
    line.object(column, read);
    return 0;
  };
  return {
    run,
    name: line.cell("name") || undefined,
    labels: labelsOf(line),
    queued: time("queued"),
    runs: time("seconds"),
    conclusion: conclusionOf(line),
  };
}

/** As in `runs-on`, several may be given, with or without brackets. */
function labelsOf({ cell, object }: Line): string[] {
  const labels = cell("label")
    .replace(/^\[(.*)\]$/s, "$1")
    .split(",")
    .map((label) => label.trim().replace(/^(["'])(.*)\1$/s, "$2"))
    .filter(Boolean);
  if (labels.length === 0) object("label", "missing. It is required.");
  if (labels.length > LIMITS.labelsPerPool || labels.some(({ length }) => length > LIMITS.labelLength))
    object("label", `must be at most ${LIMITS.labelsPerPool} labels of ${LIMITS.labelLength} characters.`);
  return labels;
}

function conclusionOf({ cell, object }: Line): Conclusion {
  const conclusion = CONCLUSIONS.get(cell("conclusion").toLowerCase());
  if (!conclusion)
    object("conclusion", `must be success, failure or cancelled, not ${quote(cell("conclusion"))}.`);
  return conclusion ?? "success";
}

/** Any of a run's rows may say what they have in common. */
function runOf({ cell, object }: Line, runs: Map<string, RecordedRun>): RecordedRun {
  const id = idIn(cell("run"));
  const run = runs.get(id) ?? {};
  if (id !== "") runs.set(id, run);
  for (const column of ["repository", "workflow", "event"] as const) {
    const value = cell(column);
    if (value === "") continue;
    run[column] ??= value;
    if (run[column] !== value)
      object(column, `is ${quote(value)}, but an earlier row of run ${quote(id)} has ${quote(run[column])}.`);
    else if (column === "repository" && !REPOSITORY_NAME.test(value))
      object(column, `must be a name or owner/name, not ${quote(value)}.`);
  }
  return run;
}

/** A data frame saves a column of whole numbers that has gaps as 1.0, 2.0 and so on. */
function idIn(cell: string): string {
  return cell.replace(/^(\d+)[.,]0+$/, "$1");
}

function linkFollowers(jobs: ReadonlyMap<RecordedJob, Line>): void {
  const byId = new Map<string, RecordedJob>();
  for (const [job, { cell, object }] of jobs) {
    const id = idIn(cell("id"));
    const first = byId.get(id);
    if (first) object("id", `${quote(id)} is also the id on line ${jobs.get(first)?.number}.`);
    else if (id !== "") byId.set(id, job);
  }
  for (const [job, { cell, object }] of jobs) {
    const id = idIn(cell("after"));
    job.after = byId.get(id);
    if (id !== "" && !job.after) object("after", `no job has the id ${quote(id)}. Give the id of one job.`);
  }
}

function refuseCircles(jobs: ReadonlyMap<RecordedJob, Line>): void {
  const reachedFrom = new Map<RecordedJob, RecordedJob>();
  for (const first of jobs.keys()) {
    let job: RecordedJob | undefined = first;
    if (reachedFrom.has(job)) continue;
    for (; job && !reachedFrom.has(job); job = job.after) reachedFrom.set(job, first);
    const line = job && reachedFrom.get(job) === first ? jobs.get(job) : undefined;
    line?.object(
      "after",
      `${quote(line.cell("after"))} leads back to this job, so it would wait for itself.`,
    );
  }
}
