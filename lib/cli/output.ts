import { styleText } from "node:util";
import Table from "cli-table3";
import { printable, printableJson } from "./terminal.ts";

export type Colour = "red" | "yellow" | "green" | "bold" | "dim";

/** Colours text that is already printable, on a terminal alone. */
export function paint(colour: Colour, text: string): string {
  return process.stdout.isTTY && !process.env.NO_COLOR ? styleText(colour, text) : text;
}

/** Prints a command's result: the value as JSON, or the lines that `render` makes of it. */
export function show<T>(value: T, { json }: { json?: boolean }, render: (value: T) => string[]): void {
  process.stdout.write(`${json ? printableJson(value) : render(value).join("\n")}\n`);
}

/** News of long work. It goes to standard error, so that the result can be piped. */
export function progress(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

const BORDERS = [
  "top",
  "top-mid",
  "top-left",
  "top-right",
  "bottom",
  "bottom-mid",
  "bottom-left",
  "bottom-right",
  "left",
  "left-mid",
  "mid",
  "mid-mid",
  "right",
  "right-mid",
];

/** Columns of numbers are aligned to the right. */
export function table(head: string[], rows: (string | number)[][]): string[] {
  const layout = new Table({
    head: head.map((title) => paint("bold", title)),
    chars: { ...Object.fromEntries(BORDERS.map((part) => [part, ""])), middle: "  " },
    style: { head: [], border: [], "padding-left": 0, "padding-right": 0 },
    colAligns: head.map((_, column) =>
      rows.some((row) => typeof row[column] === "number") ? "right" : "left",
    ),
  });
  layout.push(...rows.map((row) => row.map((cell) => printable(String(cell)))));
  return layout
    .toString()
    .split("\n")
    .map((line) => line.trimEnd());
}
