import {
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  type YAMLError,
  type YAMLMap,
} from "yaml";
import type * as z from "zod";
import { check } from "./check.ts";
import { expandAliases, keyOf, MERGE_KEY, mergeSources } from "./expand.ts";
import { LIMITS } from "./limits.ts";
import { formatPath, listMistakes, type Parsed } from "./mistakes.ts";
import { parseYaml } from "./parse-yaml.ts";
import { isMapping } from "./values.ts";

/** Top-level keys that only hold anchors or point an editor at the schema. */
export const IGNORED_KEYS = /^(x-|\$schema$)/;

const SYNTAX: Partial<Record<YAMLError["code"], string>> = {
  TAB_AS_INDENT: "indented with a tab, which YAML forbids. Use spaces.",
  BLOCK_AS_IMPLICIT_KEY:
    "a key cannot start here. Check the indentation, and quote any value that holds ': '.",
  NON_STRING_KEY: "a key must be plain text. Quote a value that starts with '{'.",
  RESOURCE_EXHAUSTION: "nested too deeply.",
};

/** Reads YAML or JSON, and gives the schema's value or every mistake. */
export function parseDocument<S extends z.ZodType>(
  text: string,
  file: string,
  schema: S,
): Parsed<z.output<S>> {
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0): number => Math.max(1, lineCounter.linePos(offset).line);
  const found: { offset?: number; path: PropertyKey[]; message: string }[] = [];
  const report = (offset: number | undefined, path: PropertyKey[], message: string): void => {
    found.push({ offset, path, message });
  };

  const documents = parseYaml(text, lineCounter);
  if (!documents) {
    const message = `too large. The limit is ${LIMITS.tokens} keys, values, punctuation marks and line breaks.`;
    return { ok: false, mistakes: [{ file, path: "", message }] };
  }
  // What follows a syntax error is mostly its echo, so only the first is worth reading.
  const [error] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  const [document, extra] = documents.filter((each) => !isEmpty(each));
  if (error) report(error.pos[0], [], SYNTAX[error.code] ?? `not valid YAML: ${error.message}.`);
  else if (extra) report(extra.range[0], [], "a second document starts here. Keep one document per file.");
  else if (!document?.contents) report(0, [], "the file is empty.");
  else expandAliases(document.contents, (node, path, message) => report(node.range?.[0], path, message));
  if (!document || found.length > 0) {
    const mistakes = listMistakes(found, ({ offset, path, message }) => ({
      file,
      line: lineAt(offset),
      path: formatPath(path),
      message,
    }));
    return { ok: false, mistakes };
  }

  const find = finder(document.contents);
  return check(withoutIgnoredKeys(document.toJS()), schema, (path) => {
    const { offset, written } = find(path);
    return { file, line: lineAt(offset), written };
  });
}

function isEmpty({ contents }: Document): boolean {
  return contents === null || (isScalar(contents) && contents.value === null);
}

function withoutIgnoredKeys(value: unknown): unknown {
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([key]) => !IGNORED_KEYS.test(key)));
}

/** Finds where a path is written or, if it is missing, where its nearest parent is. */
function finder(root: unknown): (path: PropertyKey[]) => { offset?: number; written?: string } {
  const indexes = new Map<YAMLMap, Map<PropertyKey, Pair>>();
  const pairIn = (map: unknown, key: PropertyKey): Pair | undefined => {
    if (!isMap(map)) return undefined;
    const index = indexes.get(map) ?? new Map(map.items.map((pair) => [keyOf(pair), pair]));
    indexes.set(map, index);
    const merged = mergeSources(index.get(MERGE_KEY)?.value);
    return index.get(key) ?? merged.map((source) => pairIn(source, key)).find(Boolean);
  };

  return (path) => {
    let node = root;
    let offset = isNode(root) ? root.range?.[0] : undefined;
    for (const key of path) {
      const pair = pairIn(node, key);
      node = isSeq(node) ? node.items[Number(key)] : pair?.value;
      const start = pair?.key ?? node;
      if (isNode(start)) offset = start.range?.[0];
    }
    return { offset, written: isScalar(node) ? node.source : undefined };
  };
}
