import { distance } from "fastest-levenshtein";
import { quote } from "../../../config/mistakes.ts";

const REQUIRED = ["label", "queued", "seconds"] as const;
const COLUMNS = [
  ...REQUIRED,
  "id",
  "run",
  "repository",
  "workflow",
  "event",
  "name",
  "after",
  "conclusion",
] as const;

export type Column = (typeof COLUMNS)[number];

/** What workflow files and GitHub's exports call them. */
const OTHER_NAMES = new Map<string, Column>([
  ["runs on", "label"],
  ["duration", "seconds"],
  ["needs", "after"],
  ["repo", "repository"],
  ["result", "conclusion"],
  ["run id", "run"],
  ["job id", "id"],
  ["job name", "name"],
  ["workflow name", "workflow"],
  ["event name", "event"],
]);

export interface Columns {
  positions: Map<Column, number>;
  /** The names of those that mean nothing here. */
  ignored: string[];
  mistakes: string[];
}

export function isHeader(names: readonly string[]): boolean {
  return names.filter((name) => columnNamed(name)).length >= 2;
}

/** An unknown column is passed over, unless it looks meant for one that is absent. */
export function readColumns(names: readonly string[]): Columns {
  const positions = new Map<Column, number>();
  const mistakes: string[] = [];
  names.forEach((name, position) => {
    const column = columnNamed(name);
    if (column && positions.has(column)) mistakes.push(`there are two columns named ${column}. Keep one.`);
    if (column) positions.set(column, position);
  });
  const absent = new Set(COLUMNS.filter((column) => !positions.has(column)));
  const ignored = names.filter((name) => name !== "" && !columnNamed(name));
  for (const name of ignored) {
    const meant = [...absent].find((column) => resembles(name, column));
    if (!meant) continue;
    absent.delete(meant);
    mistakes.push(`unknown column ${quote(name)}. Did you mean ${meant}? Rename it, or remove it.`);
  }
  for (const column of REQUIRED.filter((each) => absent.has(each)))
    mistakes.push(`the header has no column ${column}. It needs ${REQUIRED.join(", ")}.`);
  return { positions, ignored, mistakes };
}

function columnNamed(name: string): Column | undefined {
  const folded = name.trim().toLowerCase();
  return COLUMNS.find((column) => column === folded);
}

function resembles(name: string, column: Column): boolean {
  const words = name.toLowerCase().replace(/[\s_-]+/g, " ");
  const sorted = (text: string) => [...text].sort().join("");
  return (
    OTHER_NAMES.get(words) === column ||
    distance(words, column) <= (column.length > 5 ? 2 : 1) ||
    sorted(words) === sorted(column)
  );
}
