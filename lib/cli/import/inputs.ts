import { readDocuments } from "../../config/document.ts";
import { MIB } from "../../config/file.ts";
import { ConfigError, listMistakes, type Mistake } from "../../config/mistakes.ts";
import { dig, isMapping } from "../../config/values.ts";
import { inside, itemsOf, kindOf, type Located } from "./documents.ts";
import { mentionsRunners, namesChart } from "./find/signs.ts";
import { HELM_TEMPLATE, howToImport } from "./render.ts";
import type { Report } from "./report.ts";

/** Above a configuration's, since kubectl's output is several times the size of what comes of it. */
export const IMPORT_LIMITS = { bytes: 8 * MIB, tokens: 1_000_000, files: 2000 } as const;

export const YAML_FILE = /\.(ya?ml|json)$/i;

const TEMPLATE_LINE = /^\s*(%\{|\{%|\{\{)|^[^#"']*[:-] +\{\{/;

export interface InputFile {
  name: string;
  text: string;
  /** It was found in a folder, and may have nothing to do with runners. */
  inFolder?: boolean;
}

export interface Inputs {
  files: readonly InputFile[];
  documents: readonly Located[];
  byFile: ReadonlyMap<string, readonly Located[]>;
  /** Those that a set has drawn on. */
  used: Set<Located>;
  report: Report;
}

export function readInputs(files: readonly InputFile[], report: Report): Inputs {
  const read = files.map((file): [string, Located[]] => [
    file.name,
    (file.inFolder ? foundDocuments : documentsOf)(file, report),
  ]);
  const documents = read.flatMap(([, each]) => each);
  return { files, documents, byFile: new Map(read), used: new Set(), report };
}

/** A folder's other files need not be YAML that we can read. */
function foundDocuments(file: InputFile, report: Report): Located[] {
  const whole: Located = { value: undefined, locate: () => ({ file: file.name }) };
  if (!YAML_FILE.test(file.name)) {
    if (namesChart(file.text))
      report.cannotApply(whole, [], "installs runners, perhaps with values of its own, and is not YAML.");
    return [];
  }
  try {
    return documentsOf(file, report);
  } catch (error) {
    if (!(error instanceof ConfigError) || mentionsRunners(file.text)) throw error;
    report.note(whole, [], "left out. It is not plain YAML, and does not mention runners.");
    return [];
  }
}

/** A file's documents, with the items of a kubectl List as documents of their own. */
export function documentsOf(file: InputFile, report: Report, linesAbove = 0): Located[] {
  const moved = <T extends { line?: number }>(place: T): T => ({
    ...place,
    line: place.line && place.line + linesAbove,
  });
  const repeats: Mistake[] = [];
  const read = readDocuments(file.text, file.name, {
    maxTokens: IMPORT_LIMITS.tokens,
    confidential: true,
    onRepeatedKey: (warning) => repeats.push(warning),
  });
  if (read.ok) {
    report.notes.push(...listMistakes(repeats, moved));
    return read.value.flatMap(({ value, locate }) =>
      unlisted({ value, locate: (path) => moved(locate(path)) }),
    );
  }

  const line = file.text.split(/\r\n?|\n/).findIndex((each) => TEMPLATE_LINE.test(each)) + 1;
  const chart = /^(.*?)\/?templates\//.exec(file.name)?.[1];
  const render = chart === undefined ? undefined : [...HELM_TEMPLATE, chart || "."];
  const message = `this line is a template's, so the file is not YAML until it is rendered. ${howToImport(render)}`;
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
export function embedded(block: Located, report: Report): Located[] {
  if (typeof block.value !== "string") return isMapping(block.value) ? [block] : [];
  const { file = "", line } = block.locate([]);
  return documentsOf({ name: file, text: block.value }, report, line);
}
