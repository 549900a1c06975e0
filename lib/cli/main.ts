#!/usr/bin/env node
import { Command, InvalidArgumentError } from "commander";
import { UserError } from "../errors.ts";
import { printableLines } from "./terminal.ts";

const MAX_SEED = 2 ** 32 - 1;

function parseSeed(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_SEED) return Number(text);
  throw new InvalidArgumentError(`Use a whole number from 0 to ${MAX_SEED}.`);
}

const program = new Command("rollcall")
  .description("Self-hosted GitHub Actions runners on EKS that stay up on spot instances")
  .configureOutput({ outputError: (text, write) => write(printableLines(text)) })
  .showHelpAfterError("Add --help for usage.");

function command(name: string, description: string, example: string): Command {
  return program.command(name).description(description).addHelpText("after", `\nExample:\n  ${example}`);
}

// Each command's module is loaded when it runs, so that --help is quick.
command(
  "validate",
  "print a configuration with its defaults, or its mistakes",
  "rollcall validate rollcall.yaml",
)
  .argument("<file>", "the configuration, or - for standard input")
  .option("--json", "print JSON")
  .action(async (file: string, options: { json?: boolean }) => {
    process.exitCode = await (await import("./validate.ts")).run(file, options);
  });

command("manifests", "print the namespaces and RBAC to apply", "rollcall manifests | kubectl apply -f -")
  .argument("[file]", "the configuration, or - for standard input", "rollcall.yaml")
  .action(async (file: string) => {
    process.exitCode = await (await import("./manifests.ts")).run(file);
  });

command(
  "simulate",
  "run a scenario on a simulated GitHub and cluster",
  "rollcall simulate spot.yaml --seed 7",
)
  .argument("<file>", "the scenario")
  .option("--json", "print JSON")
  .option("--seed <n>", "the same seed gives the same run", parseSeed, 1)
  .action(async (file: string, options: { json?: boolean; seed: number }) => {
    process.exitCode = await (await import("./simulate.ts")).run(file, options);
  });

command(
  "explain",
  "say how a runner's pod ended and whether that counts as a fault",
  "kubectl get pod NAME -o json | rollcall explain -",
)
  .argument("<file>", "the pod as JSON, or - for standard input")
  .option("--json", "print JSON")
  .action(async (file: string, options: { json?: boolean }) => {
    process.exitCode = await (await import("./explain.ts")).run(file, options);
  });

command("demo", "watch Rollcall at work, with no account or cluster", "rollcall demo").action(async () => {
  process.exitCode = await (await import("./demo.ts")).run();
});

// A reader such as `head` may close the pipe once it has enough.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  process.stderr.write(`${printableLines(error.message)}\n`);
  process.exitCode = 1;
}
