import { closest } from "fastest-levenshtein";
import * as z from "zod";
import { despiteMistakes, isMapping } from "../../config/values.ts";
import { type Reading, type Result, resultPaths } from "../result.ts";

const text = z.preprocess(
  (value) => (typeof value === "number" ? String(value) : value),
  z.string().min(1, "needs some text."),
);

const condition = z
  .strictObject({ min: z.number().optional(), max: z.number().optional(), contains: text.optional() })
  .refine(
    ({ min, max, contains }) => (min ?? max ?? contains) !== undefined,
    "needs min, max or both, or else contains.",
  )
  .refine(
    ({ min, max, contains }) => contains === undefined || (min ?? max) === undefined,
    "takes contains or a range, not both.",
  )
  .refine(({ min, max }) => min === undefined || max === undefined || min <= max, "has min above max.");

const expected = z.union([z.number(), z.boolean(), condition], {
  error:
    "must be a number, true, false or a range such as { min: 1, max: 5 }, or for a list, { contains: TEXT }.",
});

const WANTS: Record<Reading["type"], string> = {
  number: "must be a number or a range.",
  boolean: "must be true or false.",
  texts: "is a list of texts, so it takes { contains: TEXT }.",
};

export type Expected = z.output<typeof expected>;
export type Expectations = Record<string, Expected>;

export interface Miss {
  path: string;
  expected: Expected;
  actual: ReturnType<Reading["read"]>;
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
    return type === typeAskedBy(value) ? undefined : WANTS[type];
  };
  return z.record(z.string(), expected).superRefine((all, context) => {
    for (const [path, value] of Object.entries(all)) {
      const message = objection(path, value);
      if (message) context.addIssue({ code: "custom", path: [path], message });
    }
  }, despiteMistakes);
}

function typeAskedBy(value: unknown): Reading["type"] {
  if (isMapping(value) && "contains" in value) return "texts";
  return typeof value === "boolean" ? "boolean" : "number";
}

export function missedExpectations(expectations: Expectations, result: Result): Miss[] {
  const paths = resultPaths(Object.keys(result.pools));
  return Object.entries(expectations)
    .map(([path, expected]) => ({ path, expected, actual: paths.get(path)?.read(result) }))
    .filter((each) => !isMet(each));
}

function isMet({ expected, actual }: Miss): boolean {
  if (typeof expected !== "object") return actual === expected;
  const { contains } = expected;
  if (contains !== undefined) {
    return typeof actual === "object" && actual.some((each) => each.includes(contains));
  }
  return (
    typeof actual === "number" && actual >= (expected.min ?? actual) && actual <= (expected.max ?? actual)
  );
}
