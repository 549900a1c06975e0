import { UserError } from "../errors.ts";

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
  return JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value);
}
