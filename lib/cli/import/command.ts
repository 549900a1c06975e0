import { formatMistake } from "../../config/mistakes.ts";
import { printable, printableJson } from "../io/terminal.ts";
import { printableYaml } from "../io/yaml.ts";
import { readImportFiles } from "./files.ts";
import type { Flags } from "./flags.ts";
import { importArc } from "./import.ts";

export type ImportOptions = Flags & { json?: boolean; base?: string[] };

const NO_CLUSTER = "# cluster: NAME  # required: the name of your EKS cluster\n";

export async function run(paths: string[], { json, base = [], ...flags }: ImportOptions): Promise<number> {
  const bases = await readImportFiles(base);
  const files = (await readImportFiles(paths)).filter(
    ({ name }) => !bases.some((each) => each.name === name),
  );
  const result = importArc(files, flags, bases);
  const remarks = result.ok ? result.notes : result.mistakes;
  // What several sets take from one file is said once.
  process.stderr.write([...new Set(remarks.map((each) => `${printable(formatMistake(each))}\n`))].join(""));
  if (!result.ok) return 1;
  if (json) process.stdout.write(`${printableJson(result.config)}\n`);
  else
    process.stdout.write(
      `${result.config.cluster === undefined ? NO_CLUSTER : ""}${printableYaml(result.config)}`,
    );
  return 0;
}
