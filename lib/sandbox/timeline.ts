import type { Millis } from "../core/util/time.ts";

/** Time as the simulated GitHub and cluster see it: virtual in a simulation, real behind a local server. */
export interface Timeline {
  now(): Millis;
  /** Returns a function that cancels the step. */
  after(delay: Millis, step: () => void): () => void;
}
