import type { Locate } from "../config/check.ts";
import { readDocuments } from "../config/document.ts";
import { MIB } from "../config/file.ts";
import { ConfigError } from "../config/mistakes.ts";
import { dig, isMapping } from "../config/values.ts";
import { at, merged, type Path, text } from "./tree.ts";

/** Above a configuration's, since kubectl's output is several times the size of what comes of it. */
export const IMPORT_LIMITS = { fileBytes: 8 * MIB, tokens: 1_000_000 } as const;

const TEMPLATE_LINE = /^\s*(%\{|\{%|\{\{)|^[^#"']*[:-] +\{\{/;

export interface InputFile {
  name: string;
  text: string;
}

/** A value, and where each part of it was written. */
export interface Located {
  value: unknown;
  locate: Locate;
}

/** A file's documents, with the items of a kubectl List as documents of their own. */
export function documentsOf(file: InputFile, linesAbove = 0): Located[] {
  const read = readDocuments(file.text, file.name, { maxTokens: IMPORT_LIMITS.tokens, confidential: true });
  const moved = <T extends { line?: number }>(place: T): T => ({
    ...place,
    line: place.line && place.line + linesAbove,
  });
  if (read.ok)
    return read.value.flatMap(({ value, locate }) =>
      unlisted({ value, locate: (path) => moved(locate(path)) }),
    );

  const line = file.text.split(/\r\n?|\n/).findIndex((each) => TEMPLATE_LINE.test(each)) + 1;
  const message =
    "this line is a template's, so the file is not YAML until it is rendered. Import the rendered file, or: kubectl get autoscalingrunnersets -A -o yaml";
  throw new ConfigError(
    (line > 0 ? [{ file: file.name, line, path: "", message }] : read.mistakes).map(moved),
  );
}

function unlisted(document: Located): Located[] {
  const isList = kindOf(document)?.endsWith("List") && Array.isArray(dig(document.value, "items"));
  const items = isList ? inside(document, "items") : document;
  return Array.isArray(items.value) ? itemsOf(items).flatMap(unlisted) : [document];
}

/** YAML that is written as a block of text inside other YAML. */
export function embedded(block: Located): Located[] {
  if (typeof block.value !== "string") return isMapping(block.value) ? [block] : [];
  const { file = "", line } = block.locate([]);
  return documentsOf({ name: file, text: block.value }, line);
}

export function inside({ value, locate }: Located, ...path: Path): Located {
  return { value: at(value, path), locate: (rest) => locate([...path, ...rest]) };
}

export function itemsOf(parent: Located): Located[] {
  return Array.isArray(parent.value) ? parent.value.map((_, index) => inside(parent, index)) : [];
}

/** Later layers win. A path is located in the last layer that has it. */
export function layered(layers: readonly Located[]): Located {
  return {
    value: layers.reduce<unknown>((result, { value }) => merged(result, value), {}),
    locate: (path) =>
      (layers.findLast(({ value }) => path.length > 0 && at(value, path) !== undefined) ?? layers[0])?.locate(
        path,
      ) ?? {},
  };
}

/** The value as it would be under a key. */
export function under(key: string, { value, locate }: Located): Located {
  return { value: { [key]: value }, locate: (path) => locate(path.slice(1)) };
}

export function textAt({ value }: Located, ...path: Path): string | undefined {
  return text(at(value, path));
}

export function kindOf(document: Located): string | undefined {
  return textAt(document, "kind");
}

export function nameOf(document: Located): string | undefined {
  return textAt(document, "metadata", "name");
}

export function namespaceOf(document: Located): string | undefined {
  return textAt(document, "metadata", "namespace");
}

/** The object of this kind and name in a neighbour's namespace. Files often leave the namespace to kubectl. */
export function objectBeside(
  neighbour: Located,
  documents: readonly Located[],
  kind: string,
  name: string | undefined,
): Located | undefined {
  const namesakes = documents.filter((each) => kindOf(each) === kind && nameOf(each) === name);
  const namespace = namespaceOf(neighbour);
  return (
    namesakes.find((each) => namespaceOf(each) === namespace) ??
    namesakes.find((each) => !namespace || !namespaceOf(each))
  );
}
