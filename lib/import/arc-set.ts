import type { Located } from "./documents.ts";
import type { Mapping } from "./tree.ts";

/** One of ARC's runner sets. Its value is the chart's values, or the `spec` of a Kubernetes object. */
export type ArcSet = Located & {
  /** Its key in an umbrella chart's values. */
  alias?: string;
  /** The Helm release's or the object's. */
  name?: string;
  namespace?: string;
} & ({ kind: "values" } | { kind: "rendered"; object: Located; role?: Located } | { kind: "legacy" });

/** A set with the flags applied and nothing missing. `id` is what a flag calls it. */
export type CompleteSet = ArcSet & { id: string; name: string; url: string };

export interface ImportedPool {
  set: CompleteSet;
  /** The pool's keys in rollcall.yaml. */
  keys: Mapping;
  template: { metadata?: Mapping; spec: Mapping };
}

/** Where a legacy deployment's value holds its autoscaler's `spec`. */
export const AUTOSCALER = "autoscaler";
