import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const SEEDS = 30;
const JOBS = 120;
/** A broken rule can send the handlers round in circles. */
const SEED_TIMEOUT = 60_000;

/** Each breaks one rule, by an edit to a copy of the source. */
const MUTANTS = [
  {
    rule: 1,
    what: "runners that have ended count as supply",
    file: "lib/core/plan.ts",
    from: "      census,\n      pace:",
    to: "      census: { ...census, supply: runners },\n      pace:",
  },
  {
    rule: 2,
    what: "a vanished pod is a fault",
    file: "lib/core/classify.ts",
    from: "  if (!explains(first, own)) return own;",
    to: '  if (!explains(first, own)) return own;\n  if (first.cause === "vanished") return { kind: "fault", cause: "crashed", detail: "", at: end.at };',
  },
  {
    rule: 3,
    what: "faults are not filtered by age",
    file: "lib/core/limit.ts",
    from: ".filter((fault) => agenda.now - fault.at < window)",
    to: "",
  },
  {
    rule: 4,
    what: "a lane that failed reopens at once",
    file: "lib/reconcile/lanes.ts",
    from: "doubling(2 * SECOND, tries, 30 * SECOND)",
    to: "SECOND",
  },
  {
    rule: 5,
    what: "a successful deregistration proves that a runner has no job",
    file: "lib/core/clean-up.ts",
    from: "  if (job || registered) return undefined;",
    to: '  if (!registered) return remove("gracefully");\n  if (job || registered) return undefined;',
  },
  {
    rule: 6,
    what: "runner names do not carry the deployment",
    file: "lib/core/names.ts",
    from: "return RUNNER_NAME.exec(name)?.[1] === deploymentTag(deploymentId);",
    to: "return true;",
    also: [
      '(RUNNER_NAME.test(name) ? byPrefix.get(name.slice(0, name.lastIndexOf("-"))) : undefined)',
      "pools.find((pool) => name.startsWith(pool))",
    ],
  },
  {
    rule: 7,
    what: "a pod that a listing lacks is gone",
    file: "lib/audit/audit-pool.ts",
    from: "await audit.connections.cluster(home).readPod(home.namespace, name)",
    to: "undefined",
  },
  {
    rule: 8,
    what: "what has no row is never taken up",
    file: "lib/audit/audit-pool.ts",
    from: "for (const home of homes) await adoptStrays(audit, pool, home, partition);",
    to: "",
  },
  {
    rule: 9,
    what: "a pool at its maximum does not say so",
    file: "lib/core/holds.ts",
    from: "if (demand.queued > 0 && unserved > 0)",
    to: "if (false)",
  },
  {
    rule: 10,
    what: "a warning is taken for a hint",
    file: "lib/core/sizing.ts",
    from: 'notices, now)) return { runner, why: "going" };',
    to: 'notices, now)) return { runner, why: "hint" };',
  },
];

/** The first seed that fails a check of the mutant's own rule, and those checks. */
function hunt({ rule, file, from, to, also }) {
  const copy = mkdtempSync(join(tmpdir(), "rollcall-mutant-"));
  try {
    for (const path of ["lib", "test/soak", "package.json", "tsconfig.json"])
      cpSync(path, join(copy, path), { recursive: true });
    symlinkSync(resolve("node_modules"), join(copy, "node_modules"));
    let source = readFileSync(file, "utf8");
    for (const [before, after] of also ? [[from, to], also] : [[from, to]]) {
      if (!source.includes(before)) throw new Error(`${file} no longer has: ${before}`);
      source = source.replace(before, () => after);
    }
    writeFileSync(join(copy, file), source);

    for (let seed = 1; seed <= SEEDS; seed++) {
      const args = ["--import", "tsx", "test/soak/main.ts", "--seed", `${seed}`, "--jobs", `${JOBS}`];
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
