import type { Check, Violation } from "./checks/names.ts";
import { type FaultKind, faultKindsFor } from "./faults/kinds.ts";
import type { SeedResult } from "./run.ts";
import { timeOfDay } from "./trial.ts";

const EXAMPLES = 3;

const TOTALS: Record<string, Check> = {
  stuck: "rule 1: job stuck",
  "busy runners killed": "rule 5: busy runner killed",
  "interruptions counted": "rule 2: interruption counted",
  leaks: "rule 8: leak",
  "foreign objects touched": "rule 6: foreign object touched",
};

function byCheck(violations: readonly Violation[]): Map<Check, Violation[]> {
  const checks = new Set(violations.map(({ check }) => check));
  return new Map([...checks].map((check) => [check, violations.filter((each) => each.check === check)]));
}

/** Empty for a seed that passed. `jobs` is the size that it was asked for. */
export function failureReport({ seed, sources, fleet, violations }: SeedResult, jobs: number): string {
  if (!violations[0]) return "";
  const lines = [...byCheck(violations)].flatMap(([check, found]) => [
    `  ${check} (${found.length})`,
    ...found
      .slice(0, EXAMPLES)
      .map(({ at, subject, detail }) => `    ${timeOfDay(at)} ${subject}: ${detail}`),
  ]);
  const replay = `npm run soak -- --source ${sources}${fleet ? " --fleet" : ""} --seed ${seed} --jobs ${jobs} --trace '${violations[0].subject}'`;
  return [`Seed ${seed} failed`, ...lines, `  Replay: ${replay}`].join("\n");
}

export function firings(results: readonly SeedResult[]): Map<FaultKind, number> {
  const counts = new Map(faultKindsFor(results[0]?.sources ?? "webhook").map((kind) => [kind, 0]));
  for (const [kind, count] of results.flatMap(({ fired }) => fired))
    counts.set(kind, (counts.get(kind) ?? 0) + count);
  return counts;
}

export function summary(results: readonly SeedResult[]): string {
  const families = new Map<string, string[]>();
  for (const [kind, count] of firings(results)) {
    const [family = "", member] = kind.split(" ");
    families.set(family, [...(families.get(family) ?? []), `${member} ${count}`]);
  }
  const found = byCheck(results.flatMap(({ violations }) => violations));
  const seedsOf = (check: Check): number[] =>
    results
      .filter(({ violations }) => violations.some((each) => each.check === check))
      .map(({ seed }) => seed);
  const jobs = results.reduce((sum, result) => sum + result.jobs, 0);
  const guessed = results.reduce((sum, result) => sum + result.guessed, 0);
  const failed = results.filter(({ violations }) => violations.length > 0).length;
  return [
    "Faults fired",
    ...[...families].map(([family, members]) => `  ${family.padEnd(12)}${members.join(", ")}`),
    ...[...found.keys()].sort().map((check) => `${check}: seeds ${seedsOf(check).join(" ")}`),
    `${results.length} seeds, ${failed} failed, ${jobs} jobs, ${guessed} runners launched on a guess`,
    Object.entries(TOTALS)
      .map(([words, check]) => `${found.get(check)?.length ?? 0} ${words}`)
      .join(", "),
  ].join("\n");
}
