import type { Located } from "./documents.ts";
import type { Mapping } from "./tree.ts";

/** What is said of a set outside its values. */
export interface Release {
  /** The Helm release's or the object's. */
  name?: string;
  namespace?: string;
  /** The cluster, as Argo or Flux calls it. The tool's own if absent. */
  destination?: string;
  /** It says which chart its values are for, so their keys need not show that. */
  isChartKnown?: boolean;
  /** The Kubernetes object that is the set, or that installs it. */
  object?: Located;
}

/** One of ARC's runner sets. Its value is the chart's values, or the `spec` of a Kubernetes object. */
export type ArcSet = Located &
  Release & {
    /** Its key in an umbrella chart's values. */
    alias?: string;
  } & ({ kind: "values" | "legacy" } | { kind: "rendered"; object: Located; role?: Located });

/** A set with the flags applied and nothing missing. `id` is what a flag calls it. */
export type CompleteSet = ArcSet & { id: string; name: string; url: string };

/** A set with its pool's name and cluster. */
export type PlacedSet = CompleteSet & { pool: string; cluster?: string };

export interface ImportedPool {
  set: PlacedSet;
  /** The pool's keys in rollcall.yaml. */
  keys: Mapping;
  template: { metadata?: Mapping; spec: Mapping };
}

/** Where a legacy deployment's value holds its autoscaler's `spec`. */
export const AUTOSCALER = "autoscaler";
