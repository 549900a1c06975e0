import { addLocalCommands } from "../../lib/cli/local-commands.ts";
import { addOperatorCommands } from "../../lib/cli/operator-commands.ts";
import { createProgram } from "../../lib/cli/program.ts";

/** The real program, which throws where it would exit. What it would print of its own goes to `write`. */
export function realProgram(write = () => {}) {
  const program = createProgram().exitOverride().configureOutput({ writeOut: write, writeErr: write });
  addLocalCommands(program);
  addOperatorCommands(program);
  return program;
}

/** Throws on a command, option or argument that the program would refuse. Runs nothing. */
export function parseOnly(args) {
  const program = realProgram();
  for (const command of program.commands) command.action(() => {});
  try {
    program.parse(args, { from: "user" });
  } catch (error) {
    if (error.exitCode !== 0) throw new Error(`rollcall ${args.join(" ")}: ${error.message}`);
  }
}

/** Prose leaves out arguments and has placeholders, so only the names of the command and its options are checked. */
export function unknownNames([name, ...rest]) {
  if (!/^[a-z]/.test(name ?? "")) return [];
  const command = realProgram().commands.find((each) => each.name() === name);
  if (!command) return [name];
  const known = ["--help", ...command.options.map(({ long }) => long)];
  return (rest.join(" ").match(/(?<![\w-])--[\w-]+/g) ?? []).filter((option) => !known.includes(option));
}

export function helpOf(name) {
  let text = "";
  const program = realProgram((more) => {
    text += more;
  });
  program.commands.find((command) => command.name() === name).outputHelp();
  return text;
}
