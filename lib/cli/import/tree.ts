import { isMapping } from "../../config/values.ts";

export type Mapping = Record<string, unknown>;
export type Path = PropertyKey[];

export function mapping(value: unknown): Mapping {
  return isMapping(value) ? value : {};
}

export function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function mappings(value: unknown): Mapping[] {
  return list(value).filter(isMapping);
}

export function named(items: unknown, name: string): Mapping | undefined {
  return mappings(items).find((item) => item.name === name);
}

/** Charts leave a value empty for an overlay to fill, so empty counts as missing. */
export function text(value: unknown): string | undefined {
  return typeof value === "string" || typeof value === "number"
    ? String(value).trim() || undefined
    : undefined;
}

export function isBlank(value: unknown): boolean {
  return value == null || value === "" || (typeof value === "object" && Object.keys(value).length === 0);
}

export function withoutBlanks(entries: Mapping): Mapping {
  return Object.fromEntries(Object.entries(entries).filter(([, value]) => !isBlank(value)));
}

export function at(value: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (parent, key) =>
      parent instanceof Object && Object.hasOwn(parent, key) ? Reflect.get(parent, key) : undefined,
    value,
  );
}

/** As Helm merges values: mappings key by key, lists whole, and null removes a key. */
export function merged(base: unknown, overlay: unknown): unknown {
  if (Array.isArray(overlay)) return overlay.map((item) => merged(undefined, item));
  if (!isMapping(overlay)) return overlay;
  const result = new Map(Object.entries(mapping(base)));
  for (const [key, value] of Object.entries(overlay)) {
    if (value == null) result.delete(key);
    else result.set(key, merged(result.get(key), value));
  }
  return Object.fromEntries(result);
}

/** Every value, each parent before its children, which are read after the parent has been visited. */
export function walk(value: unknown, visit: (value: unknown, path: Path) => void, path: Path = []): void {
  visit(value, path);
  if (Array.isArray(value)) for (const [index, item] of value.entries()) walk(item, visit, [...path, index]);
  else for (const [key, item] of Object.entries(mapping(value))) walk(item, visit, [...path, key]);
}
