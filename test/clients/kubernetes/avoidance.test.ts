import fc from "fast-check";
import { expect, it } from "vitest";
import { byOffering, withExclusion } from "../../../lib/clients/kubernetes/avoidance.ts";
import { OFFERING_LABELS } from "../../../lib/core/observed/node-facts.ts";

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const offering = fc.array(fc.constantFrom("", "a", "b"), { minLength: 3, maxLength: 3 });

function matches({ key, operator, values }, node: string[]): boolean {
  const value = node[OFFERING_LABELS.indexOf(key)];
  if (operator === "Exists" || operator === "DoesNotExist") return Boolean(value) === (operator === "Exists");
  return values.includes(value) === (operator === "In");
}

it("excludes the offerings of the avoided nodes and no other, whichever labels a node lacks", () => {
  fc.assert(
    fc.property(fc.array(offering, { minLength: 1 }), offering, (avoided, node) => {
      const terms = byOffering(avoided.map((each) => ({ name: "node", offering: each })));
      const admitted = terms.some((term) => term.matchExpressions.every((each) => matches(each, node)));
      expect(admitted).toBe(!avoided.some((each) => each.join() === node.join()));
    }),
    { numRuns: 500 },
  );
});

it("keeps the template's terms in their order, and asks for another type or zone before it leaves spot", () => {
  const own = ["first", "second"].map((key) => ({ matchExpressions: [{ key, operator: "Exists" }] }));
  const affinity = withExclusion(
    { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: own } } },
    byOffering([{ name: "node", offering: ["m7i.large", "us-east-1a", "spot"] }]),
  );
  const summary = affinity.nodeAffinity[REQUIRED].nodeSelectorTerms.map(
    ({ matchExpressions: all }) => `${all[0].key}, ${all.at(-1).operator} ${all.at(-1).values}`,
  );
  expect(summary).toEqual([
    "first, NotIn m7i.large",
    "first, NotIn us-east-1a",
    "first, NotIn spot",
    "second, NotIn m7i.large",
    "second, NotIn us-east-1a",
    "second, NotIn spot",
  ]);
});
