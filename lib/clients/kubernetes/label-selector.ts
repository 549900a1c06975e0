import * as z from "zod/mini";

const requirementSchema = z.object({
  key: z.string(),
  operator: z.string(),
  values: z.nullish(z.array(z.string())),
});

export const selectorSchema = z.object({
  matchLabels: z.nullish(z.record(z.string(), z.string())),
  matchExpressions: z.nullish(z.array(requirementSchema)),
});

export type Selector = z.infer<typeof selectorSchema>;
export type Labels = Readonly<Record<string, unknown>>;

/** An empty selector selects everything, and an absent one nothing. */
export function selects(selector: Selector | null | undefined, labels: Labels): boolean {
  if (!selector) return false;
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value) &&
    (selector.matchExpressions ?? []).every((each) => meets(each, labels))
  );
}

function meets({ key, operator, values }: z.infer<typeof requirementSchema>, labels: Labels): boolean {
  if (operator === "Exists" || operator === "DoesNotExist")
    return Object.hasOwn(labels, key) === (operator === "Exists");
  return (values ?? []).some((value) => value === labels[key]) === (operator === "In");
}
