import { stringify } from "csv-stringify/sync";
import { printable } from "../io/terminal.ts";

type Cell = string | number | undefined;

/** Text stays text in a spreadsheet, whoever wrote it. */
export function toCsv(head: string[], rows: Cell[][]): string {
  const records = rows.map((row) =>
    row.map((cell) => (typeof cell === "string" ? printable(cell).trim() : cell)),
  );
  // Some spreadsheets split on a semicolon too, which would start a new cell within a name.
  return stringify([head, ...records], { escape_formulas: true, quoted_match: ";" });
}
