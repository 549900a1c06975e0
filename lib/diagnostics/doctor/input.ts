import * as z from "zod/mini";
import type { Pool } from "../../core/model/pool.ts";
import type { Inspector } from "../inspector.ts";

export const namespaceInput = z.object({ cluster: z.string(), namespace: z.string() });

export function parseInput<T>(input: unknown, schema: z.ZodMiniType<T>): T {
  const { data, success } = schema.safeParse(input);
  if (!success) throw new Error("The check's input is malformed. Use the rollcall that deployed the stack");
  return data;
}

/** A check's subject is always taken from the configuration, so that no caller can aim a credential elsewhere. */
export function configuredPools({ runtime }: Inspector, selects: (pool: Pool) => boolean): [Pool, ...Pool[]] {
  const [first, ...rest] = runtime.deployment.pools.filter(selects);
  if (!first) throw new Error("No pool of the deployed configuration fits the check's input");
  return [first, ...rest];
}
