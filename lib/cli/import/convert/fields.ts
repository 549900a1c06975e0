import { LIMITS } from "../../../config/limits.ts";
import type { CompleteSet, PlacedSet } from "../arc-set.ts";
import type { Report } from "../report.ts";
import { at, isBlank, list, type Path, text } from "../tree.ts";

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

/** The labels besides the pool's first, each once. GitHub ignores their case. */
export function labelsOf(set: PlacedSet, path: Path, implicit: readonly string[], report: Report): unknown {
  const written = at(set.value, path);
  if (!isBlank(written) && !Array.isArray(written)) return written;
  const seen = new Set([(set.kind === "legacy" ? set.pool : set.name).toLowerCase()]);
  const isNew = (label: string): boolean => seen.size < seen.add(label.toLowerCase()).size;
  const own = list(written).flatMap((item, index) => {
    const label = typeof item === "number" ? (set.locate([...path, index]).written ?? String(item)) : item;
    if (typeof label !== "string") return [label];
    // The legacy controller joins the labels with commas, and the runner splits them again.
    const parts = set.kind === "legacy" ? label.split(",").flatMap((part) => text(part) ?? []) : [label];
    return parts.filter((part) => {
      if (isNew(part)) return true;
      report.note(set, [...path, index], `${part} is left out, since the pool has that label already.`);
      return false;
    });
  });
  return [...own, ...implicit.filter(isNew)];
}
