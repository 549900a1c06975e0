import { statSync } from "node:fs";
import { resolve } from "node:path";
import { InvalidArgumentError } from "commander";

/** Parses an option that names a path, and makes it absolute. */
export function existing(kind: "file" | "directory"): (path: string) => string {
  return (path) => {
    const found = statSync(path, { throwIfNoEntry: false });
    if (kind === "file" ? found?.isFile() : found?.isDirectory()) return resolve(path);
    throw new InvalidArgumentError(`There is no such ${kind}.`);
  };
}
