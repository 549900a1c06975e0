import type { HttpResponse } from "../runtime/runtime.ts";

/** A long poll with nothing to say yet. Its own fields are the answer for a carrier that cannot wait. */
export interface HeldResponse extends HttpResponse {
  /** `answer` is called at most once, and later. Returns the function that hangs up. */
  hold(answer: (response: HttpResponse) => void): () => void;
}

export function isHeld(value: unknown): value is HeldResponse {
  return typeof value === "object" && value !== null && "hold" in value && typeof value.hold === "function";
}
