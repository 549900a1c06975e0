import { stringify } from "csv-stringify/sync";
import { span } from "../../core/util/span.ts";
import { iso, type Millis, SECOND } from "../../core/util/time.ts";
import { UserError } from "../../runtime/user-error.ts";
import { type BackendOptions, connect } from "../backend/connect.ts";
import { progress, show, table } from "../io/output.ts";
import { printable } from "../io/terminal.ts";
import type { Figures, Spread } from "./figures.ts";
import { type Grouping, type Report, type Row, report } from "./report.ts";
import type { Since } from "./since.ts";

const PROGRESS_PACE = SECOND;
const HEAD = [
  "JOBS",
  "WAIT P50",
  "P95",
  "LONGEST",
  "RUN P50",
  "P95",
  "LONGEST",
  "RUNNER MIN",
  "LOST MIN",
  "SPOT",
];

export async function run(
  options: BackendOptions & { since: Since; by?: Grouping; csv?: boolean },
): Promise<number> {
  const backend = await connect(options);
  const { clock } = backend;
  const since = "at" in options.since ? options.since.at : clock.now() - options.since.ago;
  if (since > clock.now())
    throw new UserError(`--since ${iso(since)} is in the future. A date with no zone is in UTC.`);

  let toldAt = clock.now();
  const result = await report(backend, { since, by: options.by && [options.by] }, (read, of) => {
    if (clock.now() - toldAt < PROGRESS_PACE) return;
    toldAt = clock.now();
    progress(`Reading the history: ${Math.floor((100 * read) / of)}%`);
  });
  if (options.csv) {
    for (const note of result.notes) progress(note);
    process.stdout.write(reportAsCsv(result));
  } else show(result, options, renderReport);
  return 0;
}

function timesOf(spread: Spread | undefined): (Millis | undefined)[] {
  return [spread?.p50, spread?.p95, spread?.longest];
}

export function renderReport({ from, to, notes, total, by }: Report): string[] {
  const cells = ({
    name,
    jobs,
    wait,
    duration,
    runnerMinutes,
    lostMinutes,
    spotShare,
  }: Row): (string | number)[] => [
    name,
    jobs,
    ...[wait, duration].flatMap(timesOf).map((time) => (time === undefined ? "-" : span(time))),
    Math.round(runnerMinutes),
    Math.round(lostMinutes),
    spotShare === undefined ? "-" : `${Math.round(100 * spotShare)}%`,
  ];
  const tables = Object.entries(by).flatMap(([grouping, rows]) =>
    rows.length > 0
      ? ["", ...table([grouping.toUpperCase(), ...HEAD], [...rows, { ...total, name: "(all)" }].map(cells))]
      : [],
  );
  const period = `From ${iso(from)} to ${iso(to)}${tables.length > 0 ? "" : " there were no runners."}`;
  return [period, ...tables, ...(notes.length > 0 ? ["", ...notes] : [])];
}

const seconds = (time: Millis | undefined): number | undefined => time && Math.round(time / SECOND);

const CSV_COLUMNS: Record<string, (figures: Figures) => number | undefined> = {
  jobs: ({ jobs }) => jobs,
  lost_jobs: ({ lostJobs }) => lostJobs,
  wait_p50_seconds: ({ wait }) => seconds(wait?.p50),
  wait_p95_seconds: ({ wait }) => seconds(wait?.p95),
  wait_longest_seconds: ({ wait }) => seconds(wait?.longest),
  duration_p50_seconds: ({ duration }) => seconds(duration?.p50),
  duration_p95_seconds: ({ duration }) => seconds(duration?.p95),
  duration_longest_seconds: ({ duration }) => seconds(duration?.longest),
  runner_minutes: ({ runnerMinutes }) => runnerMinutes,
  lost_minutes: ({ lostMinutes }) => lostMinutes,
  spot_share: ({ spotShare }) => spotShare,
  unknown_capacity_minutes: ({ unknownCapacityMinutes }) => unknownCapacityMinutes,
};

export function reportAsCsv({ by }: Report): string {
  const records = Object.entries(by).flatMap(([grouping, rows]) =>
    rows.map((row) => [
      grouping,
      printable(row.name).trim(),
      ...Object.values(CSV_COLUMNS).map((cell) => cell(row)),
    ]),
  );
  // Some spreadsheets split on a semicolon too, which would start a new cell within a name.
  return stringify([["by", "name", ...Object.keys(CSV_COLUMNS)], ...records], {
    escape_formulas: true,
    quoted_match: ";",
  });
}
