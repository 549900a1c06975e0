import { createInterface } from "node:readline/promises";
import { printableLines } from "./terminal.ts";

/** Undefined if the input ends with no answer. */
export async function ask(prompt: string): Promise<string | undefined> {
  if (process.stdin.readableEnded) return undefined;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const ended = new AbortController();
  terminal.once("close", () => ended.abort());
  try {
    return (await terminal.question(`${printableLines(prompt)}: `, { signal: ended.signal })).trim();
  } catch (error) {
    if (ended.signal.aborted) return undefined;
    throw error;
  } finally {
    terminal.close();
  }
}
