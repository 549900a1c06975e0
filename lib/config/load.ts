import * as z from "zod";
import { check } from "./check.ts";
import { inheritedEntries } from "./defaults.ts";
import { parseDocument } from "./document.ts";
import { readTextFile } from "./file.ts";
import { LIMITS } from "./limits.ts";
import { valueOrThrow } from "./mistakes.ts";
import { configSchema } from "./relations.ts";
import type { Config } from "./schema.ts";

export { ConfigError } from "./mistakes.ts";

/** Throws `ConfigError` with every mistake, or `UserError` if the file cannot be read. */
export function loadConfig(path: string): Config {
  return parseConfigText(readTextFile(path, LIMITS.fileBytes), path);
}

export function parseConfigText(text: string, fileName: string): Config {
  return valueOrThrow(parseDocument(text, fileName, configSchema));
}

/** For a text that `parseConfigText` has accepted. */
export function inheritedIn(text: string, fileName: string): string[] {
  return inheritedEntries(valueOrThrow(parseDocument(text, fileName, z.unknown())));
}

/** For the construct's props. Throws `ConfigError` with every mistake. */
export function parseConfig(value: unknown): Config {
  return valueOrThrow(check(value, configSchema));
}
