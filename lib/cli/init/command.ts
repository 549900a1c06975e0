import { UserError } from "../../runtime/user-error.ts";
import { ask } from "../io/ask.ts";
import { show } from "../io/output.ts";
import { type Initialised, initialise } from "./files.ts";
import type { Answers } from "./templates.ts";

export async function run({ json, ...given }: Partial<Answers> & { json?: boolean }): Promise<number> {
  show(await initialise(".", given, process.stdin.isTTY ? insist : undefined), { json }, render);
  return 0;
}

async function insist(prompt: string): Promise<string> {
  const answer = await ask(prompt);
  if (answer === undefined) throw new UserError("\nNothing was written.");
  return answer;
}

function render({ written, kept, notes, warnings, next }: Initialised): string[] {
  return [
    ...written.map((file) => `Wrote ${file}`),
    ...kept.map((file) => `Kept ${file}, which was there`),
    ...notes,
    ...warnings.map((warning) => `Warning: ${warning}`),
    "",
    "Next:",
    ...next.map((step) => `  ${step}`),
  ];
}
