import { type Command, Option } from "commander";
import { LIMITS } from "../config/limits.ts";
import { HOUR } from "../core/time.ts";
import { durationUpTo, exitWith, targeted, wholeNumberUpTo } from "./program.ts";

/** The commands that work on a running deployment. */
export function addOperatorCommands(program: Command): void {
  targeted(
    program,
    "status",
    "show each pool's runners and jobs, and what holds it back",
    "rollcall status --watch",
  )
    .option("--watch", "show it again every few seconds")
    .action(exitWith(async (options) => (await import("./status.ts")).run(options)));

  targeted(program, "reset", "clear a pool's faults, which ends its pause", "rollcall reset linux")
    .argument("<pool>", "the pool's name")
    .action(exitWith(async (pool, options) => (await import("./orders.ts")).runReset(pool, options)));

  targeted(
    program,
    "override",
    "change a pool's bounds for a while, with no deploy",
    "rollcall override linux --min 10 --max 200 --for 2h",
  )
    .argument("<pool>", "the pool's name")
    .option("--min <n>", "its minRunners", wholeNumberUpTo(LIMITS.runnersPerPool))
    .option("--max <n>", "its maxRunners; 0 starts no more", wholeNumberUpTo(LIMITS.runnersPerPool))
    .option("--for <duration>", "how long, up to 30d", durationUpTo("30d"))
    .addOption(new Option("--clear", "end the override now").conflicts(["min", "max", "for"]))
    .action(exitWith(async (pool, options) => (await import("./orders.ts")).runOverride(pool, options)));

  targeted(
    program,
    "uninstall",
    "drain every pool, remove its runners and scale sets, and list what remains",
    "rollcall uninstall --yes && npx cdk destroy",
  )
    .option("--yes", "do not ask")
    .addOption(
      new Option("--wait <duration>", "how long to wait for running jobs")
        .argParser(durationUpTo("5d"))
        .default(HOUR, "1h"),
    )
    .option("--undo", "take jobs again")
    .action(exitWith(async (options) => (await import("./uninstall.ts")).run(options)));
}
