import { dig, isMapping } from "./values.ts";

export const MERGED_BY_NAME = ["spec.containers", "spec.initContainers"];

/** Sees each value with its patch before they are merged, and gives the two to merge in their place. */
export type Prepare = (base: unknown, patch: unknown, path: string[]) => [base: unknown, patch: unknown];

/** Mappings merge, null removes a key, containers merge by name, and everything else is replaced. */
export function applyPatch(
  value: unknown,
  changes: unknown,
  prepare?: Prepare,
  path: string[] = [],
): unknown {
  const [base, patch] = prepare?.(value, changes, path) ?? [value, changes];
  if (Array.isArray(patch) && MERGED_BY_NAME.includes(path.join("."))) {
    const merged: unknown[] = Array.isArray(base) ? [...base] : [];
    for (const [index, place] of placesOf(base, patch).entries()) {
      merged[place] = applyPatch(merged[place], patch[index], prepare, [...path, String(place)]);
    }
    return merged;
  }
  if (!isMapping(patch)) return patch;
  const merged = new Map(isMapping(base) ? Object.entries(base) : []);
  for (const [key, inner] of Object.entries(patch)) {
    if (inner === null) merged.delete(key);
    else if (inner !== undefined)
      merged.set(key, applyPatch(merged.get(key), inner, prepare, [...path, key]));
  }
  return Object.fromEntries(merged);
}

/** Where a part of the patched template is written in the patch, whose containers have their own order. */
export function pathInPatch(base: unknown, patch: unknown, path: PropertyKey[]): PropertyKey[] {
  const list = path.slice(0, 2).map(String);
  const [place, ...rest] = path.slice(2);
  const written = dig(patch, ...list);
  if (!MERGED_BY_NAME.includes(list.join(".")) || typeof place !== "number" || !Array.isArray(written)) {
    return path;
  }
  return [...list, placesOf(dig(base, ...list), written).indexOf(place), ...rest];
}

export function isEmptyPatch(patch: unknown): boolean {
  return patch === undefined || (isMapping(patch) && Object.values(patch).every(isEmptyPatch));
}

/** The index that each of the patch's containers gets. A repeated name is appended, for the checks to find. */
function placesOf(base: unknown, patch: unknown[]): number[] {
  const existing: unknown[] = Array.isArray(base) ? base : [];
  const unpatched = new Map(existing.map((container, index) => [dig(container, "name"), index]));
  let end = existing.length;
  return patch.map((container) => {
    const name = dig(container, "name");
    const place = unpatched.get(name) ?? end++;
    unpatched.delete(name);
    return place;
  });
}
