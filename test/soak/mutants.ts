import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { MUTANTS, type Mutant, mutate } from "./mutations.ts";

const SEEDS = 30;
const JOBS = 120;
/** A broken rule can send the handlers round in circles. */
const SEED_TIMEOUT = 60_000;

/** The first seed that fails a check of the mutant's own rule, and those checks. */
function hunt(mutant: Mutant): string {
  const { rule, fleet } = mutant;
  const copy = mkdtempSync(join(tmpdir(), "rollcall-mutant-"));
  try {
    for (const path of ["lib", "test/soak", "package.json", "tsconfig.json"])
      cpSync(path, join(copy, path), { recursive: true });
    symlinkSync(resolve("node_modules"), join(copy, "node_modules"));
    writeFileSync(join(copy, mutant.file), mutate(mutant));

    for (let seed = 1; seed <= SEEDS; seed++) {
      const args = ["--import", "tsx", "test/soak/main.ts", "--seed", `${seed}`, "--jobs", `${JOBS}`];
      if (fleet) args.push("--fleet");
      const { stdout } = spawnSync(process.execPath, args, {
        cwd: copy,
        encoding: "utf8",
        timeout: SEED_TIMEOUT,
      });
      const checks = [...stdout.matchAll(new RegExp(`^rule ${rule}: (.*): seeds`, "gm"))].map(
        (match) => match[1],
      );
      if (checks.length > 0) return `seed ${seed}: ${checks.join("; ")}`;
    }
    process.exitCode = 1;
    return `NOT CAUGHT in ${SEEDS} seeds`;
  } finally {
    rmSync(copy, { recursive: true });
  }
}

const rules = process.argv.slice(2).map(Number);
for (const mutant of MUTANTS.filter(({ rule }) => rules.length === 0 || rules.includes(rule)))
  console.log(`Rule ${mutant.rule}, ${mutant.what}: ${hunt(mutant)}`);
