import { isAlias, isMap, isNode, isScalar, isSeq, type Node, type Pair, type YAMLMap, YAMLSeq } from "yaml";
import { MIB } from "./file.ts";
import { LIMITS } from "./limits.ts";
import { readLikeKubectl } from "./scalars.ts";

export const MERGE_KEY = "<<";

/** Charged for every node, so that empty ones count too. */
const NODE_BYTES = 16;

type Report = (node: Node, path: PropertyKey[], message: string) => void;
type Expanded = { node: unknown; bytes: number; depth: number };

/**
 * Points each alias at its anchor's node, in one pass, and measures the result without building it.
 * The library's own guard counts uses of an anchor, which cannot tell many pools from a bomb.
 * A key that is set twice is a mistake, unless there is a `repeated` to tell.
 */
export function expandAliases(roots: readonly Node[], report: Report, repeated?: Report): void {
  const anchors = new Map<string, Expanded>();
  let overLimit = false;
  let earlierBytes = 0;

  function expand(node: unknown, path: PropertyKey[]): Expanded {
    const result = { node, bytes: NODE_BYTES, depth: 0 };
    if (!isNode(node) || overLimit) return result;
    if (isAlias(node)) {
      const target = anchors.get(node.source);
      if (!target) report(node, path, `no anchor &${node.source} ends above this alias. Define it first.`);
      return target ?? result;
    }
    const child = (item: unknown, key: PropertyKey): unknown => {
      const inner = expand(item, [...path, key]);
      result.bytes += inner.bytes;
      result.depth = Math.max(result.depth, inner.depth + 1);
      return inner.node;
    };
    if (path.length > LIMITS.nesting) result.depth = path.length;
    else if (isScalar(node)) {
      result.bytes += node.source?.length ?? 0;
      const objection = readLikeKubectl(node, path.at(-1));
      if (objection !== undefined) report(node, path, objection);
    } else if (isSeq(node)) node.items = node.items.map(child);
    else {
      for (const pair of node.items) {
        result.bytes += keyOf(pair).length;
        pair.value = child(pair.value, keyOf(pair));
      }
    }
    const excess = overLimit ? undefined : excessOf({ ...result, bytes: result.bytes + earlierBytes });
    if (excess !== undefined) {
      overLimit = true;
      report(node, path.slice(0, 4), excess);
    }
    if (isMap(node) && !overLimit) {
      if (repeated) keepLastOfEachKey(node, path, repeated);
      checkKeys(node, path, report);
    }
    if (node.anchor) anchors.set(node.anchor, result);
    return result;
  }

  // The limit is for the whole file, and an anchor is for its own document.
  for (const root of roots) {
    anchors.clear();
    const { bytes } = expand(root, []);
    earlierBytes += bytes;
  }
}

export function keyOf({ key }: { key: unknown }): string {
  return isScalar(key) ? (key.source ?? "") : "";
}

/** The mappings that a merge key brings in, the one that wins first. */
export function mergeSources(value: unknown): unknown[] {
  return isSeq(value) ? value.items : [value];
}

function excessOf({ bytes, depth }: Expanded): string | undefined {
  if (depth > LIMITS.nesting) return `nested too deeply. The limit is ${LIMITS.nesting} levels.`;
  if (bytes <= LIMITS.expandedBytes) return undefined;
  return `too large with its aliases written out. The limit is ${LIMITS.expandedBytes / MIB} MiB.`;
}

/** Helm and kubectl assign a mapping's keys in order, merged ones too. */
function keepLastOfEachKey(map: YAMLMap, path: PropertyKey[], repeated: Report): void {
  const later = new Set<string>();
  const [merged, own]: [unknown[], Pair[]] = [[], []];
  for (const pair of map.items.toReversed()) {
    const key = keyOf(pair);
    if (key === MERGE_KEY) merged.push(...mergeSources(pair.value));
    else if (!later.has(key)) own.push(pair);
    else {
      const message = "warning: is set again further down, and Helm takes the last. So does this import.";
      repeated(isNode(pair.key) ? pair.key : map, [...path, key], message);
    }
    for (const each of keysSetBy(pair)) later.add(each);
  }
  // Of the mappings under one merge key, the first wins.
  const merge = map.items.find((pair) => keyOf(pair) === MERGE_KEY);
  if (merge) merge.value = Object.assign(new YAMLSeq(), { items: merged });
  map.items = [...(merge ? [merge] : []), ...own.reverse()];
}

function keysSetBy(pair: Pair): string[] {
  if (keyOf(pair) !== MERGE_KEY) return [keyOf(pair)];
  return mergeSources(pair.value).flatMap((source) => (isMap(source) ? source.items.flatMap(keysSetBy) : []));
}

function checkKeys(map: YAMLMap, path: PropertyKey[], report: Report): void {
  const seen = new Set<string>();
  for (const pair of map.items) {
    const key = keyOf(pair);
    const refuse = (message: string): void =>
      report(isNode(pair.key) ? pair.key : map, [...path, key], message);
    if (key === MERGE_KEY) {
      const merges = mergeSources(pair.value).every((source) => isMap(source) || isAlias(source));
      if (!merges) refuse("can merge only mappings.");
    }
    if (key === "__proto__") refuse("this key is not allowed. Rename it.");
    if (seen.has(key)) refuse("duplicate key. Keep one of the two, or combine them.");
    seen.add(key);
  }
}
