import { LIMITS } from "../config/limits.ts";
import type { CompleteSet } from "./arc-set.ts";
import type { Report } from "./report.ts";
import { at, isBlank, list, type Path } from "./tree.ts";

/** What ARC's controller takes an absent maximum to be. */
const NO_MAXIMUM = 2 ** 31 - 1;

export const CREDENTIALS_ELSEWHERE =
  "Rollcall keeps GitHub credentials in AWS Secrets Manager: see docs/deploying.md.";

/** A value that is no number is passed on, for the schema to refuse. */
export function count(set: CompleteSet, path: Path, report: Report): unknown {
  const value = at(set.value, path);
  if (typeof value !== "string" || !/^\s*\d+\s*$/.test(value)) return value === "" ? undefined : value;
  const fate = set.kind === "values" ? "ARC ignored it" : "ARC ignored it or refused it";
  report.note(set, path, `warning: a quoted number, so ${fate}. Rollcall uses ${Number(value)}.`);
  return Number(value);
}

export function maximum(set: CompleteSet, path: Path, report: Report): unknown {
  const value = count(set, path, report);
  if (typeof value !== "number" || value <= LIMITS.runnersPerPool) return value;
  const isNone = value >= NO_MAXIMUM;
  report.note(
    set,
    path,
    isNone
      ? "left out, since this is ARC's number for no maximum."
      : `lowered to ${LIMITS.runnersPerPool}, the highest that a pool takes.`,
  );
  return isNone ? undefined : LIMITS.runnersPerPool;
}

/** The labels besides the pool's name, each once. GitHub ignores their case. */
export function labelsOf(set: CompleteSet, path: Path, implicit: readonly string[], report: Report): unknown {
  const written = at(set.value, path);
  if (!isBlank(written) && !Array.isArray(written)) return written;
  const own = list(written).map((label, index) =>
    typeof label === "number" ? (set.locate([...path, index]).written ?? String(label)) : label,
  );
  const seen = new Set([set.name.toLowerCase()]);
  return [...own, ...implicit].filter((label, index) => {
    if (typeof label !== "string") return true;
    const isNew = !seen.has(label.toLowerCase());
    seen.add(label.toLowerCase());
    if (!isNew && index < own.length)
      report.note(
        set,
        [...path, index],
        `${label} is left out, since the pool has it as its name or as a label already.`,
      );
    return isNew;
  });
}
