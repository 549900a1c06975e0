import { closest } from "fastest-levenshtein";
import * as z from "zod";
import { despiteMistakes } from "../../config/values.ts";
import { type Result, resultPaths } from "../result.ts";

const range = z
  .strictObject({ min: z.number().optional(), max: z.number().optional() })
  .refine(({ min, max }) => min !== undefined || max !== undefined, "needs min, max or both.")
  .refine(({ min, max }) => min === undefined || max === undefined || min <= max, "has min above max.");

const expected = z.union([z.number(), z.boolean(), range], {
  error: "must be a number, true, false or a range such as { min: 1, max: 5 }.",
});

export type Expected = z.output<typeof expected>;
export type Expectations = Record<string, Expected>;

export interface Miss {
  path: string;
  expected: Expected;
  actual: number | boolean | undefined;
}

/** Longer than any path, and short enough to compare with all of them at once. */
const COMPARED_LENGTH = 100;

export function expectationsSchema(pools: readonly string[]): z.ZodType<Expectations> {
  const paths = resultPaths(pools);
  const objection = (path: string, value: unknown): string | undefined => {
    const type = paths.get(path)?.type;
    if (!type) {
      return `the result has no such path. Did you mean ${closest(path.slice(0, COMPARED_LENGTH), [...paths.keys()])}?`;
    }
    if ((type === "boolean") === (typeof value === "boolean")) return undefined;
    return type === "boolean" ? "must be true or false." : "must be a number or a range, not true or false.";
  };
  return z.record(z.string(), expected).superRefine((all, context) => {
    for (const [path, value] of Object.entries(all)) {
      const message = objection(path, value);
      if (message) context.addIssue({ code: "custom", path: [path], message });
    }
  }, despiteMistakes);
}

export function missedExpectations(expectations: Expectations, result: Result): Miss[] {
  const paths = resultPaths(Object.keys(result.pools));
  return Object.entries(expectations)
    .map(([path, expected]) => ({ path, expected, actual: paths.get(path)?.read(result) }))
    .filter((each) => !isMet(each));
}

function isMet({ expected, actual }: Miss): boolean {
  if (typeof expected !== "object") return actual === expected;
  return (
    typeof actual === "number" && actual >= (expected.min ?? actual) && actual <= (expected.max ?? actual)
  );
}
