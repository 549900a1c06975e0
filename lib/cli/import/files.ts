import { existsSync, readdirSync, statSync } from "node:fs";
import { join, normalize, sep } from "node:path";
import { MIB } from "../../config/file.ts";
import { UserError } from "../../runtime/user-error.ts";
import { inputName, readInput } from "../io/input.ts";
import { IMPORT_LIMITS, type InputFile, YAML_FILE } from "./inputs.ts";

/** These are not imported, but may show that a values file is installed with further values. */
const SCRIPT = /(\.(tf|tftpl|hcl|tpl|gotmpl|j2|jsonnet|libsonnet|cue|nix|sh|ps1)|^(Makefile|[Jj]ustfile))$/;

/** The files, and those in the folders at any depth, each once. */
export async function readImportFiles(paths: readonly string[]): Promise<InputFile[]> {
  const found = new Map<string, boolean>();
  for (const path of paths.map((each) => normalize(each))) {
    if (!isFolder(path)) found.set(path, false);
    else
      for (const file of filesIn(path)) {
        found.set(file, found.get(file) ?? true);
        if (found.size > IMPORT_LIMITS.files) throw tooMuch(path, `${IMPORT_LIMITS.files} files`);
      }
  }
  const files: InputFile[] = [];
  let bytes = 0;
  for (const [path, inFolder] of found) {
    const text = await readInput(path, IMPORT_LIMITS.bytes);
    if (inFolder) bytes += text.length;
    if (bytes > IMPORT_LIMITS.bytes) throw tooMuch(path, `${IMPORT_LIMITS.bytes / MIB} MiB`);
    files.push({ name: inputName(path).replaceAll(sep, "/"), text, inFolder });
  }
  return files;
}

function isFolder(path: string): boolean {
  return path !== "-" && existsSync(path) && statSync(path).isDirectory();
}

/** Links to folders are not followed, since one may lead back here. */
function* filesIn(folder: string): Generator<string> {
  const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  for (const entry of entries.filter(({ name }) => !name.startsWith(".") && name !== "node_modules")) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) yield* filesIn(path);
    else if ((YAML_FILE.test(entry.name) || SCRIPT.test(entry.name)) && !isFolder(path)) yield path;
  }
}

function tooMuch(path: string, limit: string): UserError {
  return new UserError(
    `${path}: the folders hold more than ${limit}. Give only those that have ARC's files.`,
  );
}
