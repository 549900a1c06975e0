import { inWords } from "../core/model/causes.ts";
import type { Failure } from "../core/model/health.ts";
import { brief } from "../core/util/text.ts";
import type { Millis } from "../core/util/time.ts";

/** GitHub or the cluster did not do what was asked, or did not say so. It is retried, and is never a fault. */
export class TransientError extends Error {
  override readonly name = "TransientError";
  readonly failure: Failure;

  constructor(
    cause: Failure["cause"],
    detail: string,
    /** When the other side said to come back. */
    readonly retryAt?: Millis,
  ) {
    const failure = { cause, detail: brief(detail) };
    super(inWords(failure));
    this.failure = failure;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
