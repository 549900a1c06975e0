#!/usr/bin/env node
import { UserError } from "../runtime/user-error.ts";
import { printableJson, printableLines } from "./io/terminal.ts";
import { addLocalCommands } from "./local-commands.ts";
import { addOperatorCommands } from "./operator-commands.ts";
import { createProgram } from "./program.ts";

const program = createProgram();
addLocalCommands(program.commandsGroup("With no deployment:"));
addOperatorCommands(program.commandsGroup("On a deployment:"));

// A reader such as `head` may close the pipe once it has enough.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError) && process.env.ROLLCALL_DEBUG) throw error;
  const message =
    error instanceof UserError
      ? error.message
      : `Rollcall failed unexpectedly: ${error}. Set ROLLCALL_DEBUG=1 for a stack trace, and report it.`;
  process.stderr.write(`${printableLines(message)}\n`);
  if (process.argv.includes("--json")) process.stdout.write(`${printableJson({ error: message })}\n`);
  process.exitCode = error instanceof UserError ? error.exitCode : 1;
}
