import * as z from "zod/mini";
import type { Avoidance } from "../core/avoidance.ts";
import { RUNNER_LABEL } from "../core/names.ts";

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";

const list = z.nullish(z.array(z.unknown()));
const terms = z.nullish(z.array(z.looseObject({ matchFields: list })));
const affinitySchema = z.nullish(
  z.looseObject({
    nodeAffinity: z.nullish(
      z.looseObject({ [REQUIRED]: z.nullish(z.looseObject({ nodeSelectorTerms: terms })) }),
    ),
    podAntiAffinity: z.nullish(z.looseObject({ [REQUIRED]: list })),
  }),
);

/** The template's affinity, narrowed to keep the pod off some nodes. */
export function withAvoidance(affinity: unknown, { nodes, runners }: Avoidance): unknown {
  const parsed = affinitySchema.safeParse(affinity);
  // A malformed affinity goes to the API server as it is, which says what is wrong with it.
  if (!parsed.success || nodes.length + runners.length === 0) return affinity;
  const result = { ...parsed.data };

  if (nodes.length > 0) {
    // Terms are alternatives, so each must carry every exclusion. A field selector takes a single value.
    const exclusions = nodes.map((node) => ({ key: "metadata.name", operator: "NotIn", values: [node] }));
    const own = result.nodeAffinity?.[REQUIRED]?.nodeSelectorTerms;
    const nodeSelectorTerms = (own?.length ? own : [{}]).map((term) => ({
      ...term,
      matchFields: [...(term.matchFields ?? []), ...exclusions],
    }));
    result.nodeAffinity = { ...result.nodeAffinity, [REQUIRED]: { nodeSelectorTerms } };
  }
  if (runners.length > 0) {
    const labelSelector = { matchExpressions: [{ key: RUNNER_LABEL, operator: "In", values: runners }] };
    const apart = { topologyKey: "kubernetes.io/hostname", labelSelector };
    result.podAntiAffinity = {
      ...result.podAntiAffinity,
      [REQUIRED]: [...(result.podAntiAffinity?.[REQUIRED] ?? []), apart],
    };
  }
  return result;
}
