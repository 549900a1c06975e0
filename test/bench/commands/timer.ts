import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import manifest from "../../../package.json" with { type: "json" };
import { type ProcessOptions, run } from "../../integration/support/tools.ts";
import { median } from "../measure.ts";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const ROLLCALL = join(ROOT, manifest.bin.rollcall);
const SOURCES = ["lib", "infra", "functions", "scripts"];

function changedAt(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
}

export async function buildIfStale(): Promise<void> {
  const files = SOURCES.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" }).map((file) => join(folder, file)),
  );
  const builtAt = changedAt(ROLLCALL);
  if ([...files, "package-lock.json"].some((file) => changedAt(join(ROOT, file)) > builtAt))
    await run("npm", ["run", "build"], { cwd: ROOT });
}

export interface Trial extends ProcessOptions {
  rounds: number;
  /** Throws unless the output shows that the work was done. */
  check(output: string): void;
}

/** The median time of a Node program, in milliseconds, from its start to its exit. */
export async function timed(args: string[], { rounds, check, ...options }: Trial): Promise<number> {
  const times: number[] = [];
  while (times.length < rounds) {
    const startedAt = performance.now();
    const output = await run(process.execPath, args, options);
    times.push(performance.now() - startedAt);
    check(output);
  }
  return median(times);
}
