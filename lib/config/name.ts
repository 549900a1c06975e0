import * as z from "zod";
import { parseDocument } from "./document.ts";
import { readTextFile } from "./file.ts";
import { LIMITS } from "./limits.ts";
import { valueOrThrow } from "./mistakes.ts";

export function nameIn(path: string): string | undefined {
  const schema = z.object({ name: z.string().nullish() });
  return valueOrThrow(parseDocument(readTextFile(path, LIMITS.fileBytes), path, schema)).name ?? undefined;
}
