import { createInterface } from "node:readline/promises";
import { UserError } from "../errors.ts";
import { type Initialised, initialise } from "./init-files.ts";
import type { Answers } from "./init-templates.ts";
import { show } from "./output.ts";
import { printableLines } from "./terminal.ts";

export async function run({ json, ...given }: Partial<Answers> & { json?: boolean }): Promise<number> {
  show(await initialise(".", given, process.stdin.isTTY ? ask : undefined), { json }, render);
  return 0;
}

async function ask(prompt: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const ended = new AbortController();
  terminal.once("close", () => ended.abort());
  try {
    return (await terminal.question(`${printableLines(prompt)}: `, { signal: ended.signal })).trim();
  } catch (error) {
    throw ended.signal.aborted ? new UserError("\nNothing was written.") : error;
  } finally {
    terminal.close();
  }
}

function render({ written, kept, notes, next }: Initialised): string[] {
  return [
    ...written.map((file) => `Wrote ${file}`),
    ...kept.map((file) => `Kept ${file}, which was there`),
    ...notes,
    "",
    "Next:",
    ...next.map((step) => `  ${step}`),
  ];
}
