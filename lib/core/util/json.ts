import type * as z from "zod/mini";

/** Undefined unless the text is JSON of that shape. It gives no reason, since a parser's would quote the text. */
export function parseJson<T>(text: string, schema: z.ZodMiniType<T>): T | undefined {
  try {
    return schema.safeParse(JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}
