import * as z from "zod/mini";
import type { Avoidance, Offering } from "../../core/model/node.ts";
import { OFFERING_LABELS } from "../../core/observed/node-facts.ts";

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";

const list = z.nullish(z.array(z.unknown()));
const terms = z.nullish(z.array(z.looseObject({ matchExpressions: list, matchFields: list })));
const affinitySchema = z.nullish(
  z.looseObject({
    nodeAffinity: z.nullish(
      z.looseObject({ [REQUIRED]: z.nullish(z.looseObject({ nodeSelectorTerms: terms })) }),
    ),
  }),
);

interface Requirement {
  key: string;
  operator: "In" | "NotIn" | "Exists" | "DoesNotExist";
  values?: string[];
}

/** Node selector terms, of which a node must match one. With none, any node will do. */
export type Exclusion = readonly { matchExpressions?: Requirement[]; matchFields?: Requirement[] }[];

/** Exact, but Karpenter launches no node for a pod that has `matchFields` or selects on the hostname label. */
export function byName(avoid: Avoidance): Exclusion {
  // A field selector takes a single value.
  const matchFields = avoid.map(
    ({ name }): Requirement => ({ key: "metadata.name", operator: "NotIn", values: [name] }),
  );
  return avoid.length > 0 ? [{ matchFields }] : [];
}

/** The narrowest exclusion that Karpenter accepts. It keeps the pod off every node of the same offering too. */
export function byOffering(avoid: Avoidance): Exclusion {
  const offerings = avoid.flatMap(({ offering }) => (offering ? [offering] : []));
  return offerings.length > 0 ? unlike(offerings, 0).map((matchExpressions) => ({ matchExpressions })) : [];
}

/** A node is unlike them all if it has another value for this label, or the same and is unlike those by the rest. */
function unlike(offerings: readonly Offering[], index: number): Requirement[][] {
  const key = OFFERING_LABELS[index];
  if (key === undefined) return [];
  const values = [...new Set(offerings.map((offering) => offering[index] ?? ""))];
  const present = values.filter(Boolean);
  const other: Requirement[] = [];
  if (present.length > 0) other.push({ key, operator: "NotIn", values: present });
  if (present.length < values.length) other.push({ key, operator: "Exists" });
  const narrower = values.flatMap((value) => {
    const same: Requirement = value
      ? { key, operator: "In", values: [value] }
      : { key, operator: "DoesNotExist" };
    const alike = offerings.filter((offering) => offering[index] === value);
    return unlike(alike, index + 1).map((rest) => [same, ...rest]);
  });
  return [other, ...narrower];
}

/** The template's affinity, narrowed to keep the pod off some nodes. */
export function withExclusion(affinity: unknown, exclusion: Exclusion): unknown {
  if (exclusion.length === 0) return affinity;
  const { success, data } = affinitySchema.safeParse(affinity);
  // A malformed affinity goes to the API server as it is, which says what is wrong with it.
  if (!success) return affinity;

  // Terms are alternatives, so each of the template's is paired with each of ours. Karpenter tries them in order.
  const own = data?.nodeAffinity?.[REQUIRED]?.nodeSelectorTerms;
  const nodeSelectorTerms = (own?.length ? own : [{}]).flatMap((term) =>
    exclusion.map(({ matchExpressions, matchFields }) => ({
      ...term,
      ...(matchExpressions && { matchExpressions: [...(term.matchExpressions ?? []), ...matchExpressions] }),
      ...(matchFields && { matchFields: [...(term.matchFields ?? []), ...matchFields] }),
    })),
  );
  return { ...data, nodeAffinity: { ...data?.nodeAffinity, [REQUIRED]: { nodeSelectorTerms } } };
}
