import { spawnSync } from "node:child_process";
import { inject } from "vitest";

/** Runs the command in a process of its own, as a user would. */
export const rollcall = (args, input = "") =>
  spawnSync(process.execPath, [inject("command"), ...args], { input, encoding: "utf8" });
