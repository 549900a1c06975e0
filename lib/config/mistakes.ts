import { UserError } from "../runtime/user-error.ts";
import { LIMITS } from "./limits.ts";

export interface Mistake {
  /** Absent, like `line`, when the value did not come from a file. */
  file?: string;
  line?: number;
  /** Such as `pools.linux.labels[0]`; empty for the document as a whole. */
  path: string;
  message: string;
}

export type Parsed<T> = { ok: true; value: T } | { ok: false; mistakes: Mistake[] };

export class ConfigError extends UserError {
  override name = "ConfigError";

  constructor(readonly mistakes: Mistake[]) {
    super(mistakes.map(formatMistake).join("\n"));
  }
}

export function valueOrThrow<T>(parsed: Parsed<T>): T {
  if (!parsed.ok) throw new ConfigError(parsed.mistakes);
  return parsed.value;
}

/** Words only as many as a person would read, in the order of their lines, and counts the rest. */
export function listMistakes<T>(found: readonly T[], word: (each: T) => Mistake): Mistake[] {
  const listed = found
    .slice(0, LIMITS.mistakesListed)
    .map(word)
    .map((mistake) => ({ ...mistake, message: shortened(mistake.message, LIMITS.mistakeLength) }))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  const more = found.length - listed.length;
  if (more === 0) return listed;
  return [...listed, { file: listed[0]?.file, path: "", message: `and ${more} more. Fix these first.` }];
}

export function formatMistake({ file, line, path, message }: Mistake): string {
  const place = [line === undefined ? file : `${file}:${line}`, path].filter(Boolean).join(" ");
  return place ? `${place}: ${message}` : message;
}

export function formatPath(path: readonly PropertyKey[]): string {
  return path
    .map((key) => (typeof key === "string" && /^[\w-]{1,80}$/.test(key) ? `.${key}` : `[${quote(key)}]`))
    .join("")
    .replace(/^\./, "");
}

/** A user's value, short and on one line. */
export function quote(value: unknown): string {
  if (typeof value !== "string") return String(value);
  return JSON.stringify(shortened(value, 80));
}

function shortened(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most)}…` : text;
}
