import type { Pod } from "./objects.ts";

export type Capacity = "spot" | "on-demand";

export const CAPACITY_LABEL = "karpenter.sh/capacity-type";

/** The labels of Karpenter, managed node groups and Ocean, each with its value for spot. */
const SPOT_VALUES = {
  [CAPACITY_LABEL]: "spot",
  "eks.amazonaws.com/capacityType": "SPOT",
  "spotinst.io/node-lifecycle": "spot",
};

/** Undefined if the pod's nodeSelector asks for neither. */
export function capacityAskedBy({ spec: { nodeSelector } }: Pod): Capacity | undefined {
  for (const [label, spot] of Object.entries(SPOT_VALUES)) {
    const value = nodeSelector?.[label];
    if (value !== undefined) return value === spot ? "spot" : "on-demand";
  }
  return undefined;
}
