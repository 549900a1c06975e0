import { applyPatch } from "./patch.ts";
import { isMapping } from "./values.ts";

/** Gives each pool the `defaults`. A pool's own key replaces one, except that its template is a patch to theirs. */
export function withDefaults<T>(config: T): T {
  if (!isMapping(config) || !isMapping(config.defaults) || !isMapping(config.pools)) return config;
  const { defaults } = config;
  const inherit = (own: unknown): unknown => {
    if (own == null) return defaults;
    if (!isMapping(own)) return own;
    const merged = {
      ...defaults,
      ...Object.fromEntries(Object.entries(own).filter(([, value]) => value !== undefined)),
    };
    return isMapping(own.template) && isMapping(defaults.template)
      ? { ...merged, template: applyPatch(defaults.template, own.template) }
      : merged;
  };
  const pools = Object.entries(config.pools).map(([name, own]) => [name, inherit(own)]);
  return { ...config, defaults: undefined, pools: Object.fromEntries(pools) };
}

function at(value: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce(
    (parent, key) => (parent instanceof Object ? Reflect.get(parent, key) : undefined),
    value,
  );
}

/** A mistake that a pool has inherited is where the defaults have it. */
export function whereWritten(document: unknown, path: PropertyKey[]): PropertyKey[] {
  const place = path.indexOf("pools");
  if (place < 0 || path.length <= place + 2 || at(document, path) !== undefined) return path;
  const inDefaults = [...path.slice(0, place), "defaults", ...path.slice(place + 2)];
  // A key that is missing is written nowhere, so what counts is who wrote the setting that lacks it.
  const inherited =
    at(document, path.slice(0, place + 3)) === undefined &&
    at(document, inDefaults.slice(0, place + 2)) !== undefined;
  return inherited || at(document, inDefaults) !== undefined ? inDefaults : path;
}
