import { posix } from "node:path";
import type { Locate } from "../../config/check.ts";
import { at, merged, type Path, text } from "./tree.ts";

/** A value, and where each part of it was written. */
export interface Located {
  value: unknown;
  locate: Locate;
}

export function fileOf({ locate }: Located): string {
  return locate([]).file ?? "";
}

/** Such as `values.yaml:7`. */
export function placeOf({ locate }: Located): string {
  const { file, line } = locate([]);
  return `${file}:${line}`;
}

export function folderOf(document: Located): string {
  return posix.dirname(fileOf(document));
}

export function inside({ value, locate }: Located, ...path: Path): Located {
  return { value: at(value, path), locate: (rest) => locate([...path, ...rest]) };
}

export function itemsOf(parent: Located): Located[] {
  return Array.isArray(parent.value) ? parent.value.map((_, index) => inside(parent, index)) : [];
}

/** Later layers win. A path is located in the last layer that has it, and otherwise in `main`. */
export function layered(layers: readonly Located[], main = layers[0]): Located {
  return {
    value: layers.reduce<unknown>((result, { value }) => merged(result, value), {}),
    locate: (path) =>
      (layers.findLast(({ value }) => path.length > 0 && at(value, path) !== undefined) ?? main)?.locate(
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

/** Each cluster's file or folder can have an object of the same name. */
export function nearestFirst(neighbour: Located, documents: readonly Located[]): Located[] {
  const nearness = (each: Located): number =>
    Number(fileOf(each) === fileOf(neighbour)) + Number(folderOf(each) === folderOf(neighbour));
  return documents.toSorted((a, b) => nearness(b) - nearness(a));
}

/** The object of this kind and name in a neighbour's namespace. Files often leave the namespace to kubectl. */
export function objectBeside(
  neighbour: Located,
  documents: readonly Located[],
  kind: string,
  name: string | undefined,
): Located | undefined {
  const namesakes = nearestFirst(
    neighbour,
    documents.filter((each) => kindOf(each) === kind && nameOf(each) === name),
  );
  const namespace = namespaceOf(neighbour);
  return (
    namesakes.find((each) => namespaceOf(each) === namespace) ??
    namesakes.find((each) => !namespace || !namespaceOf(each))
  );
}
