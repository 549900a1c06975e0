import { applyPatch, MERGED_BY_NAME, type Prepare } from "./patch.ts";
import { dig, isMapping } from "./values.ts";

/** Kubernetes' directive in a strategic merge patch. */
export const DIRECTIVE = "$patch";

/** The lists that merge between `defaults` and a pool, each with the fields that identify an entry. */
const MERGE_KEYS: [list: RegExp, fields: string[]][] = [
  [/^spec\.(volumes|imagePullSecrets)$/, ["name"]],
  [/^spec\.tolerations$/, ["key", "effect"]],
  [/^spec\.(containers|initContainers)\.\d+\.env$/, ["name"]],
  [/^spec\.(containers|initContainers)\.\d+\.volumeMounts$/, ["mountPath"]],
];

type KeyOf = (entry: unknown) => string;

/** Hears of each list that a pool has written and that also gets entries of the default template. */
export type OnInherit = (path: string[], keys: string[]) => void;

/** A pool's template over the default one. Entries of the merged lists are the very objects that were written. */
export function inheritTemplate(base: unknown, own: unknown, onInherit?: OnInherit): unknown {
  const prepare: Prepare = (base, own, path) => {
    if (!Array.isArray(own)) {
      // On a container, Kubernetes takes it for the whole list and Kustomize for that container, so it is refused.
      if (
        !isMapping(own) ||
        own[DIRECTIVE] !== "replace" ||
        MERGED_BY_NAME.includes(path.slice(0, -1).join("."))
      )
        return [base, own];
      const { [DIRECTIVE]: _, ...rest } = own;
      return [undefined, rest];
    }
    const written = own.filter((entry) => !saysReplace(entry));
    const defaults: unknown[] = Array.isArray(base) && written.length === own.length ? base : [];
    const keyOf = keyIn(path);
    if (!keyOf) return [defaults, written];
    const merged = mergeEntries(defaults, written, keyOf);
    const ownKeys = new Set(written.map(keyOf));
    const inherited = defaults.map(keyOf).filter((key) => !ownKeys.has(key));
    if (inherited.length > 0) onInherit?.(path, inherited);
    return [undefined, merged];
  };
  return applyPatch(base, own, prepare);
}

/** The path of each directive in a template. */
export function directivesIn(value: unknown, path: PropertyKey[] = []): PropertyKey[][] {
  if (Array.isArray(value)) return value.flatMap((entry, index) => directivesIn(entry, [...path, index]));
  return Object.entries(isMapping(value) ? value : {}).flatMap(([key, inner]) =>
    key === DIRECTIVE ? [[...path, key]] : directivesIn(inner, [...path, key]),
  );
}

/** Follows a path of the merged template through one of its two sources, as far as that has it. */
export function pathIn(
  source: unknown,
  merged: unknown,
  [key, ...rest]: PropertyKey[],
  above: PropertyKey[] = [],
): PropertyKey[] {
  if (key === undefined || !(source instanceof Object) || !(merged instanceof Object)) return [];
  const next: unknown = Reflect.get(merged, key);
  // Containers are the only entries that merging makes anew.
  const byName = MERGED_BY_NAME.includes(above.join("."));
  const isNext = (entry: unknown): boolean =>
    byName ? dig(entry, "name") === dig(next, "name") : entry === next;
  const place = Array.isArray(source) && source !== merged ? source.findIndex(isNext) : key;
  const inner: unknown = Reflect.get(source, place);
  return inner === undefined ? [] : [place, ...pathIn(inner, next, rest, [...above, key])];
}

function saysReplace(entry: unknown): boolean {
  return isMapping(entry) && entry[DIRECTIVE] === "replace" && Object.keys(entry).length === 1;
}

function keyIn(path: string[]): KeyOf | undefined {
  const fields = MERGE_KEYS.find(([list]) => list.test(path.join(".")))?.[1];
  const text = (value: unknown): unknown => (value instanceof Object ? "" : value);
  // As kubectl writes a taint, key:effect, but with no colon before an effect that is left out.
  return (
    fields &&
    ((entry) =>
      fields
        .map((field) => text(dig(entry, field)))
        .join(":")
        .replace(/(?<=.):$/, ""))
  );
}

/** A variable can refer only to those before it, so the pool's keep their order, and none comes later than the one it replaces. */
function mergeEntries(defaults: unknown[], own: unknown[], keyOf: KeyOf): unknown[] {
  const places = new Map(own.map((entry, index) => [keyOf(entry), index]));
  let next = 0;
  const merged = defaults.flatMap((entry) => {
    const place = places.get(keyOf(entry));
    if (place === undefined) return [entry];
    const due = own.slice(next, place + 1);
    next += due.length;
    return due;
  });
  return [...merged, ...own.slice(next)];
}
