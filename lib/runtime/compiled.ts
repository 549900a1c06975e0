import * as z from "zod/mini";
import { memoised } from "../core/util/memoised.ts";

/** The same schema, several times as fast. It is compiled on first use, so define it once and not for each call. */
export const compiled = memoised(<T>(schema: z.ZodMiniType<T>): z.ZodMiniType<T> => z.compile(schema));
