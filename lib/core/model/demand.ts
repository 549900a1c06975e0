import type { Millis } from "../util/time.ts";

/** Jobs that one pool hands to another. It is kept in the partition of the one that takes them. */
export interface Overflow {
  from: string;
  count: number;
  /** Changes when the jobs that may overflow do, though their count may not. */
  digest: number;
  at: Millis;
}

export type OverflowJobs = Pick<Overflow, "count" | "digest">;

/** The jobs that GitHub keeps while a scale set is full. They are reported, and start no runner. */
export interface Backlog {
  count: number;
  oldestQueuedAt?: Millis;
}

/** Whose jobs GitHub gives to a pool's runners. What is absent is not known, and keeps nothing out. */
export interface GroupAccess {
  public?: boolean;
  /** The only repositories or, in an enterprise, organisations, in lower case. */
  only?: string[];
  /** Why GitHub would not tell all of it. */
  refusal?: string;
}

export interface KnownGroup extends GroupAccess {
  /** Which group it is, since a deploy can change that. */
  key: string;
  readAt: Millis;
}
