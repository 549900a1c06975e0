import { styleText } from "node:util";
import widthOf from "fast-string-width";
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

/** The progress of long work. It goes to standard error, so that the result can be piped. */
export function progress(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

const CLEAR_LINE = "\r\u001b[K";

/** Progress within a step, for a terminal only. */
export function overwriteLine(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`${CLEAR_LINE}${text}`);
}

/** Columns of numbers are aligned to the right. */
export function table(head: string[], rows: (string | number)[][]): string[] {
  const lines = [
    head.map((title) => paint("bold", title)),
    ...rows.map((row) => row.map((cell) => printable(String(cell)))),
  ];
  const columns = head.map((_, column) => ({
    width: lines.reduce((widest, line) => Math.max(widest, widthOf(line[column] ?? "")), 0),
    isNumeric: rows.some((row) => typeof row[column] === "number"),
  }));
  return lines.map((line) =>
    columns
      .map(({ width, isNumeric }, column) => {
        const cell = line[column] ?? "";
        const padding = " ".repeat(width - widthOf(cell));
        return isNumeric ? padding + cell : cell + padding;
      })
      .join("  ")
      .trimEnd(),
  );
}
