import { formatMistake } from "../config/mistakes.ts";
import { IMPORT_LIMITS, type InputFile } from "../import/documents.ts";
import type { Flags } from "../import/flags.ts";
import { importArc } from "../import/import.ts";
import { inputName, readInput } from "./input.ts";
import { printable, printableJson } from "./terminal.ts";
import { printableYaml } from "./yaml.ts";

export type ImportOptions = Flags & { json?: boolean };

const NO_CLUSTER = "# cluster: NAME  # required: the name of your EKS cluster\n";

export async function run(paths: string[], { json, ...flags }: ImportOptions): Promise<number> {
  const files: InputFile[] = [];
  for (const path of new Set(paths)) {
    files.push({ name: inputName(path), text: await readInput(path, IMPORT_LIMITS.fileBytes) });
  }
  const result = importArc(files, flags);
  const remarks = result.ok ? result.notes : result.mistakes;
  process.stderr.write(remarks.map((each) => `${printable(formatMistake(each))}\n`).join(""));
  if (!result.ok) return 1;
  if (json) process.stdout.write(`${printableJson(result.config)}\n`);
  else
    process.stdout.write(`${flags.cluster === undefined ? NO_CLUSTER : ""}${printableYaml(result.config)}`);
  return 0;
}
