import { CsvError, parse } from "csv-parse/sync";
import { ConfigError } from "../../../config/mistakes.ts";
import { SCENARIO_LIMITS, TRAFFIC_LIMITS } from "../limits.ts";

export interface Row {
  line: number;
  cells: string[];
}

export interface Table {
  header: Row;
  rows: Row[];
  delimiter: string;
}

const DELIMITER = /[,;\t|]/;
const QUOTING = "a quote is not closed, or text follows it. Within quotes, write a quote twice.";

/** The header is the first line that `isHeader` takes, so that a title or a comment may stand above it. */
export function readTable(text: string, file: string, isHeader: (names: string[]) => boolean): Table {
  const refuse = (line: number | undefined, message: string) =>
    new ConfigError([{ file, line, path: "", message }]);
  const lines = text.split(/\r\n?|\n/, TRAFFIC_LIMITS.lines + 2);
  if (lines.at(-1) === "") lines.pop();
  if (lines.length > TRAFFIC_LIMITS.lines)
    throw refuse(undefined, `too many lines. The limit is ${TRAFFIC_LIMITS.lines}.`);
  const long = lines.findIndex(({ length }) => length > TRAFFIC_LIMITS.lineLength);
  if (long >= 0) throw refuse(long + 1, `too long. The limit is ${TRAFFIC_LIMITS.lineLength} characters.`);

  const above = Math.max(
    0,
    lines
      .slice(0, TRAFFIC_LIMITS.linesAboveHeader + 1)
      .findIndex((line) => isHeader(line.replaceAll('"', "").split(DELIMITER))),
  );
  const delimiter = DELIMITER.exec(lines[above]?.replace(/^\t+(?=.*[,;|])/, "") ?? "")?.[0] ?? ",";
  // Counted before parsing, which takes seconds for so many rows if their lengths differ.
  const filled = lines.slice(above + 1).filter((text) => /[^\s,;|"]/.test(text));
  if (filled.length > SCENARIO_LIMITS.jobs)
    throw refuse(undefined, `has ${filled.length} lines of jobs. The limit is ${SCENARIO_LIMITS.jobs}.`);
  const found: Row[] = [];
  let line = above + 1;
  try {
    parse(lines.slice(above).join("\n"), {
      delimiter,
      record_delimiter: "\n",
      trim: true,
      relax_column_count: true,
      on_record: (written, info) => {
        const cells = written.map((cell) => cell.trim());
        if (cells.some(Boolean)) found.push({ line, cells });
        line = above + info.lines + 1;
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw refuse(
      line,
      error.code === "INVALID_OPENING_QUOTE"
        ? "a value holds a quote. Put the value in quotes, and write that quote twice."
        : QUOTING,
    );
  }
  const [header, ...rows] = found;
  if (!header) throw refuse(1, "the file is empty.");
  return { header, rows, delimiter };
}
